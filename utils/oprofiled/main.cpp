#include <unistd.h>

#include "daemon/control/daemon.h"
#include "daemon/control/process_setup.h"
#include "libop/base/program/program.h"

namespace op {
namespace {

int oprofiled(const Arguments& arguments) {
  DaemonOptions daemon{.places = ControlPlaces::of_this_user(), .command = arguments};
  bool foreground = false;
  Options options({.name = "oprofiled",
                   .summary = "Profiles the whole system with the settings that opcontrol saved.",
                   .examples = R"(opcontrol --start          (the usual way to start it)
                                  oprofiled --foreground     (for a service manager))"});
  options.flag({"verbose", 'V'}, "log root's requests, and the counts at each dump",
               daemon.verbose);
  options.begin_additions();
  options.flag({"foreground", 'f'}, "stay in the foreground, and log to stderr too", foreground);
  options.flag({"paused"}, "do not sample until `opcontrol --start`", daemon.paused);
  const std::optional<Arguments> operands = options.parse(arguments);
  if (!operands) return 0;
  if (!operands->empty()) fail("it takes no operands; settings are made with opcontrol");
  if (geteuid() != 0) fail("only root can run the daemon; to profile one program, use operf");

  Background background;
  if (!foreground) {
    if (const std::optional<int> status = background.enter()) return *status;
  }
  daemon.notice = print_notice;
  if (foreground) daemon.echo = print_notice;
  daemon.on_ready = [&] { background.report_ready(); };
  run_daemon(daemon);
  return 0;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
  return op::run_main("oprofiled", argc, argv, op::oprofiled);
}
