#include "libop/base/program/program.h"
#include "utils/optop/command_line.h"
#include "utils/optop/watch.h"

int main(int argc, char** argv) {
  return op::run_main("optop", argc, argv, [](const op::Arguments& arguments) {
    const std::optional<op::TopRequest> request = op::parse_top_command(arguments);
    return request ? op::watch_profile(*request) : 0;
  });
}
