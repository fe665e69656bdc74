#include "libop/base/program/heap.h"
#include "libop/base/program/program.h"
#include "libpp/output/formats.h"
#include "libpp/output/run_report.h"
#include "utils/opreport/command_line.h"

namespace op {
namespace {

int opreport(const Arguments& arguments) {
  const std::optional<ReportRequest> request = parse_report_command(arguments);
  if (!request) return 0;
  OutputStream out(request->output_file);
  run_report(*request, choose_format(*request), out, print_notice);
  return 0;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
  op::tune_heap_for_short_run();
  return op::run_main("opreport", argc, argv, op::opreport);
}
