#include "libpp/output/flags.h"

namespace op {
namespace {

struct FlagUse {
  Flags flag;
  const char* name;
  bool given;
};

std::vector<FlagUse> flag_uses(const ReportRequest& request) {
  using namespace flag;
  return {
      {kSymbols, "--symbols", request.symbols},
      {kCallGraph, "--callgraph", request.call_graph},
      {kDetails, "--details", request.details},
      {kInclusive, "--inclusive", request.inclusive},
      {kTree, "--tree", request.tree == TreeDirection::callees},
      {kInvertedTree, "--tree=callers", request.tree == TreeDirection::callers},
      {kStats, "--stats", request.stats},
      {kBy, "--by", !request.by.empty()},
      {kCollapse, "--collapse-recursion", request.collapse_recursion},
      {kOwnLines, "--own-lines", request.profile.own_lines.has_value()},
      {kLocks, "--locks", request.locks},
      {kInline, "--inline", request.inline_frames},
      {kDebugInfo, "--debug-info", request.debug_info},
      {kAddress, "--show-address", request.show_address},
      {kAccumulated, "--accumulated", request.accumulated},
      {kGlobalPercent, "--global-percent", request.global_percent},
      {kLongNames, "--long-filenames", request.long_filenames},
      {kNoHeader, "--no-header", request.no_header},
      {kSort, "--sort", !request.sort_keys.empty()},
      {kReverse, "--reverse-sort", request.reverse_sort},
      {kThreshold, "--threshold", request.threshold.value_or(0) > 0},
      {kSource, "--no-source", request.no_source},
      {kSource, "--search-dirs", !request.search_dirs.empty()},
      {kSource, "--base-dirs", !request.base_dirs.empty()},
  };
}

}  // namespace

Flags flags_given(const ReportRequest& request) {
  Flags given = 0;
  for (const FlagUse& use : flag_uses(request)) given |= use.given ? use.flag : 0;
  return given;
}

std::vector<std::string> flag_names(const ReportRequest& request, Flags flags) {
  std::vector<std::string> names;
  for (const FlagUse& use : flag_uses(request)) {
    if (use.given && (use.flag & flags) != 0) names.emplace_back(use.name);
  }
  return names;
}

}  // namespace op
