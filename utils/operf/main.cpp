#include "libop/base/program/program.h"
#include "utils/operf/command_line.h"
#include "utils/operf/profile_run.h"

int main(int argc, char** argv) {
  return op::run_main("operf", argc, argv, [](const op::Arguments& arguments) {
    const auto request = op::parse_operf_arguments(arguments);
    return request ? op::run_operf(*request) : 0;
  });
}
