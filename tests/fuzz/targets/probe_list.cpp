// What op-find-probes tells operf, and the patterns that operf asks it about.
#include "daemon/sources/calls/probe_catalog.h"
#include "tests/fuzz/targets/targets.h"

namespace op::fuzz {
namespace {

bool parse_probes(std::string_view input) {
  constexpr size_t kPatterns = 3;
  accepts([&] { FunctionPattern::parse(input.substr(0, 64), false).applies_to("/lib/libz.so.1"); });
  const std::optional<ProbeList> list = parse_probe_list(input, kPatterns);
  if (!list) return false;
  for (const uint32_t pattern : list->matched) require(pattern < kPatterns, "patterns exist");
  require(parse_probe_list(format_probe_list(*list), kPatterns) == list,
          "a list can be sent again");
  return true;
}

Inputs probe_seeds() {
  return {format_probe_list({}), format_probe_list({.sites = {{FileOffset(0x1139), 1, true, true},
                                                              {FileOffset(0x1200), 4, true, false},
                                                              {FileOffset(0x1145), 7, false, true}},
                                                    .matched = {0},
                                                    .near_names = {{1, "ns::f(int, long)"}},
                                                    .obstacles = {{2, "it was inlined"}},
                                                    .notices = {"Inlined: f in a.out"}})};
}

}  // namespace

const Target kProbeList{"probe_list", parse_probes, probe_seeds};

}  // namespace op::fuzz
