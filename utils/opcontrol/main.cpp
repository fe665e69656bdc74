#include "libop/base/program/program.h"
#include "utils/opcontrol/command_line.h"
#include "utils/opcontrol/controller.h"

int main(int argc, char** argv) {
  return op::run_main("opcontrol", argc, argv, [](const op::Arguments& arguments) {
    if (const std::optional<op::Orders> orders = op::parse_orders(arguments)) {
      op::Controller(op::ControlPlaces::of_this_user(), *orders).run();
    }
    return 0;
  });
}
