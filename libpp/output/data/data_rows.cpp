#include "libpp/output/data/data_rows.h"

#include <algorithm>
#include <cmath>

#include "libop/base/text.h"
#include "libop/session/metrics/exact_counts.h"
#include "libpp/output/groups/group_views.h"
#include "libpp/output/parts.h"
#include "libpp/report/measure.h"
#include "libpp/report/views/call_graph.h"
#include "libpp/report/views/call_paths.h"
#include "libpp/report/views/difference.h"
#include "libpp/report/views/summary_report.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

using DataRow = std::vector<DataValue>;

// Announces the columns: those that every kind of row has, the kind's own, and then what only some
// profiles need.
struct DataTable {
  DataTable(const Report& report, RowSink& to, std::string_view kind,
            std::initializer_list<const char*> own_columns)
      : sink(to),
        has_units(
            std::ranges::any_of(class_measures(report.profile.selection()), &Measure::is_weight)),
        added(added_dimensions(report.profile.selection())) {
    std::vector<std::string> columns = {"event", "pid", "tid", "cpu", "application"};
    columns.insert(columns.end(), own_columns.begin(), own_columns.end());
    if (has_units) columns.emplace_back("unit");
    for (const Dimension* each : added) {
      add_named_column(each->tag + (each->unit.empty() ? "" : "_" + each->unit), columns);
    }
    sink.begin(kind, columns);
  }

  RowSink& sink;
  bool has_units;
  std::vector<const Dimension*> added;
};

// Adds values to a row in the order of its columns.
class DataRowBuilder {
 public:
  DataRowBuilder(const DataTable& table, const ResolvedProfile& profile, ClassId id,
                 ImageId application)
      : table_(table), profile_(profile), class_(id) {
    const ClassKey& sample_class = profile.selection().classes[id];
    row_.emplace_back(printable(profile.selection().info.metrics[sample_class.metric].name));
    for (const int32_t number :
         {sample_class.context.pid, sample_class.context.tid, sample_class.context.cpu}) {
      optional(number != kMerged, static_cast<uint64_t>(number));
    }
    image(application);
  }

  template <typename Value>
  DataRowBuilder& optional(bool known, Value value) {
    DataValue& cell = row_.emplace_back();
    if (known) cell.emplace<Value>(std::move(value));
    return *this;
  }
  DataRowBuilder& image(ImageId id) {
    return optional(true, printable(profile_.profile().images[id].path));
  }
  // Its image and name.
  DataRowBuilder& function(FunctionId id) {
    return image(profile_.function(id).image).optional(true, printable(profile_.name(id)));
  }
  // The address is text, since many readers of JSON would round a kernel's.
  DataRowBuilder& position(LinkAddress address, SourceLine line) {
    return optional(true, fmt::format("0x{:x}", address.value))
        .optional(line.known(), printable(line.file))
        .optional(line.known(), uint64_t{line.line});
  }
  // Samples, weight and percent.
  DataRowBuilder& amount(const Amounts& part, const Amounts& whole, bool known = true) {
    return optional(known, part[class_].samples)
        .optional(known, part[class_].weight)
        .optional(known, rounded_percent(percent(part[class_], whole[class_])));
  }
  void send() {
    const Selection& selection = profile_.selection();
    const ClassKey& key = selection.classes[class_];
    if (table_.has_units)
      row_.emplace_back(std::string(unit_name(selection.info.metrics[key.metric].unit)));
    for (const Dimension* each : table_.added) {
      row_.push_back(data_value_of(each->value_in(key.context)));
    }
    table_.sink.row(row_);
  }

 private:
  const DataTable& table_;
  const ResolvedProfile& profile_;
  ClassId class_;
  DataRow row_;
};

void summary_rows(const Report& report, RowSink& sink) {
  const DataTable table(report, sink, "summary", {"image", "samples", "weight", "percent"});
  const double threshold = report.request.threshold.value_or(0);
  const SummaryReport summary =
      build_summary(report.profile.selection(), 0, report.request.reverse_sort);
  for (const SummaryReport::Application& application : summary.applications) {
    std::vector<SummaryReport::Part> parts = application.parts;
    if (parts.empty()) parts.push_back({application.image, application.amounts});
    for (const SummaryReport::Part& part : parts) {
      if (!part.amounts.reaches(threshold, summary.totals)) continue;
      for (const Amounts::Entry& entry : part.amounts) {
        DataRowBuilder(table, report.profile, entry.sample_class, application.image)
            .image(part.image)
            .amount(part.amounts, summary.totals)
            .send();
      }
    }
  }
}

void symbol_rows(const Report& report, RowSink& sink) {
  const DataTable table(report, sink, "symbols",
                        {"image", "symbol", "address", "file", "line", "samples", "weight",
                         "percent", "total_samples", "total_weight", "total_percent"});
  const ResolvedProfile& profile = report.profile;
  const bool inclusive = report.request.inclusive;
  const FlatReport flat = build_flat_report(profile, report.request.flat_options());
  for (const FlatRow& row : flat.rows) {
    const SourceLine line =
        report.request.debug_info ? profile.location(row.function) : SourceLine();
    for (const Amounts::Entry& entry : inclusive ? row.total : row.self) {
      DataRowBuilder(table, profile, entry.sample_class, row.application)
          .function(row.function)
          .position(profile.function(row.function).address, line)
          .amount(row.self, flat.totals)
          .amount(row.total, flat.totals, inclusive)
          .send();
    }
  }
}

void detail_rows(const Report& report, RowSink& sink) {
  const DataTable table(
      report, sink, "details",
      {"image", "symbol", "address", "file", "line", "samples", "weight", "percent"});
  const FlatReport flat = build_flat_report(report.profile, report.request.flat_options());
  for (const FlatRow& row : flat.rows) {
    for (const Detail& detail : row.details) {
      for (const Amounts::Entry& entry : detail.amounts) {
        DataRowBuilder(table, report.profile, entry.sample_class, row.application)
            .function(row.function)
            .position(detail.address, detail.line)
            .amount(detail.amounts, flat.totals)
            .send();
      }
    }
  }
}

void note_missing_calls(const Report& report) {
  const Selection& selection = report.profile.selection();
  const auto is_of_lines = [&](MetricId id) { return counts_lines(selection.info.metrics[id]); };
  if (std::ranges::all_of(sampled_metrics(selection), is_of_lines)) {
    report.notify("warning: LINES has no callers, so there are no calls to show. Use event:CALLS.");
  } else if (!has_stacks(selection.profile) && selection.profile.arcs.empty()) {
    report.notify(
        "warning: the session has no stacks, so there are no calls to show. Record with operf -g.");
  }
}

void call_rows(const Report& report, RowSink& sink) {
  const DataTable table(
      report, sink, "calls",
      {"caller_image", "caller", "callee_image", "callee", "samples", "weight", "percent"});
  const ResolvedProfile& profile = report.profile;
  FlatOptions options = report.request.flat_options();
  const double threshold = std::exchange(options.threshold, 0);
  note_missing_calls(report);
  const CallGraph graph = build_call_graph(profile, options);
  for (const uint32_t block : graph.blocks) {
    const FlatRow& caller = graph.nodes[block].row;
    for (const CallGraph::Call& call : graph.nodes[block].callees) {
      if (call.is_self || !call.amounts->reaches(threshold, profile.totals())) continue;
      for (const Amounts::Entry& entry : *call.amounts) {
        DataRowBuilder(table, profile, entry.sample_class, caller.application)
            .function(caller.function)
            .function(graph.nodes[call.node].row.function)
            .amount(*call.amounts, profile.totals())
            .send();
      }
    }
  }
}

void difference_rows(const Report& report, RowSink& sink) {
  const DataTable table(report, sink, "difference",
                        {"image", "symbol", "samples_before", "weight_before", "percent_before",
                         "samples", "weight", "percent", "change_percent"});
  const ResolvedProfile& baseline = *report.baseline;
  const DifferenceReport difference =
      build_difference(baseline, report.profile, report.request.flat_options());
  const auto measure = report.request.inclusive ? &FlatRow::total : &FlatRow::self;
  for (const DifferenceReport::Row& row : difference.rows) {
    const Amounts before = row.before ? (*row.before).*measure : Amounts();
    const Amounts after = row.after ? (*row.after).*measure : Amounts();
    const FlatRow& named = row.after ? *row.after : *row.before;
    Amounts either = before;
    either += after;
    for (const Amounts::Entry& entry : either) {
      const ClassId id = entry.sample_class;
      const double change = row.after ? difference.change(row, id, measure) : -100;
      DataRowBuilder(table, row.after ? report.profile : baseline, id, named.application)
          .function(named.function)
          .amount(before, difference.totals_before)
          .amount(after, difference.totals_after)
          .optional(std::isfinite(change), rounded_percent(change))
          .send();
    }
  }
}

void check_rows_request(const ReportRequest& request, Flags given) {
  if (request.tree) fail("--tree has no rows for scripts; use --callgraph, or --format=folded");
  if ((given & flag::kComparison) != 0 && (request.call_graph || request.details)) {
    fail("differential profiles are incompatible with --callgraph and --details");
  }
}

}  // namespace

DataValue data_value_of(const DimensionValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return printable(*text);
  if (const auto* number = std::get_if<int64_t>(&value)) return *number;
  return {};
}

double rounded_percent(double percent) {
  return std::round(percent * 1e4) / 1e4;
}

void add_named_column(std::string_view name, std::vector<std::string>& columns) {
  std::string unique = printable(name);
  while (std::ranges::count(columns, unique) > 0) unique += '_';
  columns.push_back(std::move(unique));
}

void write_data_rows(const Report& report, RowSink& sink) {
  switch (report.view) {
    case View::difference:
      return difference_rows(report, sink);
    case View::groups:
      return write_group_rows(report, sink);
    case View::calls:
      return call_rows(report, sink);
    case View::details:
      return detail_rows(report, sink);
    case View::functions:
      return symbol_rows(report, sink);
    default:
      return summary_rows(report, sink);
  }
}

Format format_of_rows(std::string_view name, std::string_view ending, Flags takes,
                      decltype(FormatView::write) write) {
  using namespace flag;
  const Flags any = takes | kLongNames | kThreshold | kReverse;
  const Flags named = any | kSymbols | kInline | kOwnLines | kSort;
  const Flags placed = named | kDebugInfo | kAddress;
  return {.name = name,
          .endings = {ending},
          .views = {{View::difference, kComparison, named | kInclusive, write},
                    {View::groups, kBy, (named & ~kSort) | kInclusive | kGlobalPercent, write},
                    {View::calls, kCallGraph, named | kInclusive | kGlobalPercent, write},
                    {View::details, kDetails, placed | kGlobalPercent, write},
                    {View::functions, kSymbols | kInclusive, placed, write},
                    {.view = View::summary, .takes = any | kGlobalPercent, .write = write}},
          .check = check_rows_request};
}

}  // namespace op
