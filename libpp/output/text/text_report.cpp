#include "libpp/output/text/text_report.h"

#include <algorithm>

#include "libpp/output/groups/group_views.h"
#include "libpp/output/text/symbol_table.h"
#include "libpp/output/waiting/waiting_text.h"
#include "libpp/report/views/call_graph.h"

namespace op {
namespace {

using Group = SymbolTableWriter::Group;

void write_flat_text(const Report& report, OutputStream& out) {
  const FlatReport flat = build_flat_report(report.profile, report.request.flat_options());
  SymbolTableWriter table(report, out);
  uint64_t lines = 0;
  for (const FlatRow& row : flat.rows) {
    table.expect(report.profile, row);
    lines += 1 + row.details.size();
  }
  table.heading(lines);
  Group rows{shares_base(report)};
  for (const FlatRow& row : flat.rows) {
    table.row(row, rows);
    Group details{report.request.global_percent ? rows.whole : row.self};
    for (const Detail& detail : row.details) table.detail(detail, details);
  }
}

void write_call_graph_text(const Report& report, OutputStream& out) {
  const CallGraph graph = build_call_graph(report.profile, report.request.flat_options());
  SymbolTableWriter table(report, out);
  for (const CallGraph::Node& node : graph.nodes) table.expect(report.profile, node.row);
  uint64_t lines = 0;
  for (const uint32_t block : graph.blocks) {
    lines += 1 + graph.nodes[block].callers.size() + graph.nodes[block].callees.size();
  }
  table.heading(lines);
  table.rule();

  const bool global = report.request.global_percent;
  Group blocks{global ? shares_base(report) : graph.totals};
  const auto write_calls = [&](const std::vector<CallGraph::Call>& calls, const Amounts& sum) {
    Group group{global ? blocks.whole : sum};
    for (const CallGraph::Call& call : calls) {
      table.call(graph.nodes[call.node].row, *call.amounts, group, call.is_self);
    }
  };
  for (const uint32_t block : graph.blocks) {
    const CallGraph::Node& node = graph.nodes[block];
    write_calls(node.callers, node.caller_sum);
    table.row(node.row, blocks);
    write_calls(node.callees, node.callee_sum);
    table.rule();
  }
}

void write_difference_text(const Report& report, OutputStream& out) {
  const DifferenceReport difference =
      build_difference(*report.baseline, report.profile, report.request.flat_options());
  SymbolTableWriter table(report, out);
  for (const DifferenceReport::Row& row : difference.rows) {
    table.expect(row.after ? report.profile : *report.baseline,
                 row.after ? *row.after : *row.before);
  }
  table.heading(difference.rows.size());
  Group rows{difference.totals_after};
  for (const DifferenceReport::Row& row : difference.rows) table.difference(difference, row, rows);
}

void check_text_request(const ReportRequest& request, Flags given) {
  using namespace flag;
  const auto has = [given](Flags any) { return (given & any) != 0; };
  constexpr Flags kEitherTree = kTree | kInvertedTree;
  const bool shows_functions = has(kInStacks | kLocks | kDetails | kEitherTree | kBy);
  const auto refuse_without_symbols = [&](bool asked, const std::string& subject) {
    refuse_if(asked && !shows_functions, subject + " meaningless without --symbols");
  };
  refuse_without_symbols(has(kDebugInfo | kAccumulated), "--debug-info and --accumulated are");
  refuse_without_symbols(has(kAddress), "--show-address is");
  refuse_without_symbols(
      !request.profile.include_symbols.empty() || !request.profile.exclude_symbols.empty(),
      "--exclude-symbols and --include-symbols are");
  refuse_without_symbols(has(kComparison), "different profiles are");
  refuse_if(has(kGlobalPercent) && shows_functions &&
                !has(kDetails | kCallGraph | kEitherTree | kInclusive | kBy),
            "--global-percent is meaningless with --symbols and without --details or --callgraph");
  refuse_if(has(kComparison) && has(kCallGraph | kDetails | kEitherTree),
            "differential profiles are incompatible with --callgraph, --details and --tree");
  refuse_if(has(kEitherTree) && has(kCallGraph | kDetails | kAccumulated | kReverse | kSort),
            "--tree is incompatible with --callgraph, --details, --accumulated and sorting");
  refuse_if(has(kBy) && has(kComparison | kCallGraph | kDetails | kEitherTree),
            "--by is incompatible with --callgraph, --details, --tree and differential profiles; "
            "select one of its rows instead, as with tgid:PID");
  refuse_if(!has(kInclusive) && std::ranges::count(request.sort_keys, SortKey::total) > 0,
            "--sort=total is meaningless without --inclusive");
}

}  // namespace

Format text_format() {
  using namespace flag;
  constexpr Flags kFunctions = kSymbols | kInclusive | kInline | kOwnLines;
  constexpr Flags kAnyTable = kLongNames | kNoHeader | kThreshold;
  constexpr Flags kColumns = kAnyTable | kFunctions | kDebugInfo | kAddress;
  constexpr Flags kOrder = kSort | kReverse | kAccumulated;
  constexpr Flags kListing = kColumns | kOrder | kGlobalPercent | kStats;
  return {.name = "text",
          .endings = {".txt"},
          .views = {{View::difference, kComparison, kColumns | kOrder, write_difference_text},
                    {View::locks, kLocks, kAnyTable | kInStacks | kStats, write_locks_text},
                    group_text_view(),
                    {View::tree, kTree | kInvertedTree, (kListing & ~kOrder) | kCollapse,
                     write_tree_text},
                    {View::calls, kCallGraph, kListing, write_call_graph_text},
                    {View::details, kDetails, kListing, write_flat_text},
                    {View::functions, kFunctions, kListing, write_flat_text},
                    {View::stats, kStats, kLongNames},  // --stats follows any view, even none
                    {.view = View::summary,
                     .takes = kAnyTable | kReverse | kGlobalPercent,
                     .write_unnamed = write_summary_text}},
          .one_dimension = true,
          .check = check_text_request};
}

}  // namespace op
