#include "libop/base/percentage.h"
#include "libop/base/program/heap.h"
#include "libop/base/program/program.h"
#include "utils/opdiff/command_line.h"

namespace op {
namespace {

int opdiff(const Arguments& arguments) {
  const std::optional<DiffRequest> request = parse_diff_command(arguments);
  if (!request) return 0;
  OutputStream out(request->output_file);
  return run_diff(*request, out, print_notice) ? 0 : kExitAboveLimit;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
  op::tune_heap_for_short_run();
  return op::run_main("opdiff", argc, argv, op::opdiff);
}
