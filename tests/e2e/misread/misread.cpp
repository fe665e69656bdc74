#include "tests/e2e/misread/misread.h"

#include <regex>

#include "libop/base/error.h"
#include "libop/base/text.h"

namespace op::test {

void Misread::TearDown() {
  std::error_code no_link;
  const Path map = std::filesystem::read_symlink(dir_ / "perf.map", no_link);
  if (!no_link) std::filesystem::remove(map);
}

std::string Misread::source(const std::string& name) {
  return source_path("tests/workloads/misread") / name;
}

void Misread::build(const std::string& name, Words flags, const std::string& compiler) const {
  flags.insert(flags.begin(), "-O1");
  compile("misread/" + name, dir_ / "prog", flags, compiler);
}

std::string Misread::run_here(const Words& command, const Words& environment) const {
  return run_ok(command, {.directory = dir_.path(), .environment = environment});
}

void Misread::record(Words words) const {
  words.insert(words.begin(), {tool("operf"), "--exit-status"});
  run_here(words);
}

Result Misread::report(Words options) const {
  options.insert(options.begin(), tool("opreport"));
  Result result = run(options, {.directory = dir_.path()});
  if (result.status != 0) fail("opreport failed: {}", result.err);
  return result;
}

testing::AssertionResult Misread::function_matches(const std::string& regex, double percent,
                                                   const Words& report_options) const {
  return matches(Part::function, regex, percent, report_options);
}

testing::AssertionResult Misread::stack_matches(const std::string& regex, double percent,
                                                const Words& report_options) const {
  return matches(Part::stack, regex, percent, report_options);
}

testing::AssertionResult Misread::matches(Part part, const std::string& regex, double percent,
                                          Words report_options) const {
  report_options.emplace_back("--format=folded");
  if (part == Part::function) report_options.emplace_back(kUserSamples);
  const Result folded = report(report_options);
  const std::regex wanted(regex);
  double total = 0;
  double matched = 0;
  for (const std::string& line : split(folded.out, '\n')) {
    const size_t blank = line.rfind(' ');
    const double count = parse_real(line.substr(blank + 1)).value();
    std::string text = line.substr(0, blank);
    if (part == Part::function) text.erase(0, text.rfind(';') + 1);
    total += count;
    if (std::regex_search(text, wanted)) matched += count;
  }
  const double share = total > 0 ? 100 * matched / total : 0;
  return testing::AssertionResult(share >= percent)
         << fmt::format("{:.1f}% of the samples match /{}/, where {}% should:\n{}{}", share, regex,
                        percent, folded.out.substr(0, 4000), folded.err);
}

}  // namespace op::test
