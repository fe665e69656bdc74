#include "libop/base/program/program.h"
#include "utils/op-find-probes/probe_finder.h"

namespace op {
namespace {

// op-find-probes PATH NAME {calls|lines found|sought GLOB}...
int run_find_probes(const Arguments& arguments) {
  if (arguments.size() < 5 || arguments.size() % 3 != 2) {
    fail("this program is a part of operf --calls, and of no use alone");
  }
  std::vector<FunctionPattern> patterns;
  for (size_t index = 2; index < arguments.size(); index += 3) {
    patterns.push_back(
        {"", arguments[index + 2], arguments[index] == "lines", arguments[index + 1] == "found"});
  }
  print_result(format_probe_list(find_probes(arguments[0], arguments[1], patterns)));
  return 0;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
  return op::run_main("op-find-probes", argc, argv, op::run_find_probes);
}
