#include "libop/base/program/program.h"
#include "libpp/output/gprof/gmon.h"

namespace op {
namespace {

int run_opgprof(const Arguments& arguments) {
  Options options({.name = "opgprof",
                   .operands = "[profile specification]",
                   .summary = "Writes one binary's samples as a gmon.out for GNU gprof.",
                   .examples = "opgprof ./a.out && gprof -b ./a.out\n"
                               "opgprof -o faults.out ./a.out event:PAGE_FAULTS\n"});
  std::string output = "gmon.out";
  double threshold = 0;
  ProfileRequest request;
  options.value({"output-filename", 'o'}, "FILE", "where to write (default: gmon.out)", output);
  declare_threshold_option(options, "leave out functions below this share", threshold);
  declare_session_options(options, request);
  const std::optional<Arguments> operands = options.parse(arguments);
  if (!operands) return 0;

  const Specification specification = parse_specification(*operands);
  write_file(output,
             format_gmon(build_gmon_profile(specification, request, threshold, print_notice)));
  return 0;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
  return op::run_main("opgprof", argc, argv, op::run_opgprof);
}
