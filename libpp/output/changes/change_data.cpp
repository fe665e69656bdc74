#include "libpp/output/changes/change_data.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "libop/base/text.h"
#include "libpp/compare/gate.h"
#include "libpp/output/changes/change_words.h"
#include "libpp/output/data/csv.h"
#include "libpp/output/viewers/folded.h"

namespace op {
namespace {

using ChangeRecord = nlohmann::ordered_json;

constexpr int kChangesVersion = 1;
// By the numbers of their enums.
constexpr const char* kChangeViewNames[] = {"functions", "tree", "lines"};
constexpr const char* kPerNames[] = {"run", "second", "work"};
constexpr const char* kNoiseNames[] = {"runs", "runs of one side", "sampling", "none"};

void put_change(const std::string& prefix, const Change& change, CostUnit unit,
                ChangeRecord& record) {
  record[prefix + "before"] = change.before / unit.size;
  record[prefix + "after"] = change.after / unit.size;
  record[prefix + "change"] = change.difference() / unit.size;
  record[prefix + "margin"] = change.margin / unit.size;
  record[prefix + "significant"] = change.significant();
}

// Scripts rely on the fields that doc/comparing.md lists, so new ones only ever go at the end.
// `record` is used again for each row, since making its keys is most of the work.
void put_row(const DiffReport& report, const ChangeTable& table, size_t id, ChangeRecord& record) {
  const ChangeRow& row = table.rows[id];
  const FunctionPair& pair = report.diff.functions.pairs[row.function];
  const CostUnit unit = fixed_unit(report.diff.after.metric());
  record["symbol"] = printable(pair.name);
  record["image"] = printable(pair.image);
  record["unit"] = unit.name;
  put_change("", row.self, unit, record);
  put_change("total_", row.total, unit, record);
  if (table.view == ChangeTable::View::tree) record["depth"] = row.depth;
  if (table.view == ChangeTable::View::lines) {
    const auto [before, after] = table.lines[id];
    record["file"] = printable(after.known() ? after.file : before.file);
    record["line_before"] = before.known() ? ChangeRecord(before.line) : ChangeRecord();
    record["line_after"] = after.known() ? ChangeRecord(after.line) : ChangeRecord();
  }
}

ChangeRecord side_record(const Side& side) {
  const std::vector<RunInfo>& runs = side.runs.described;
  return {{"name", printable(side.label)},
          {"target", runs.empty() ? "" : printable(runs.front().target)},
          {"runs", std::max<size_t>(runs.size(), 1)},
          {"samples", total_samples(side.profile.profile())}};
}

ChangeRecord heading_record(const DiffReport& report) {
  const Diff& diff = report.diff;
  const CostUnit unit = fixed_unit(diff.after.metric());
  ChangeRecord heading = {{"version", kChangesVersion},
                          {"report", kChangeViewNames[static_cast<size_t>(report.request.view)]},
                          {"event", printable(diff.after.metric().name)},
                          {"unit", unit.name},
                          {"per", kPerNames[static_cast<size_t>(diff.per.kind)]},
                          {"noise", kNoiseNames[static_cast<size_t>(diff.noise().basis())]},
                          {"confidence", diff.confidence_percent},
                          {"stacks", diff.has_stacks},
                          {"before", side_record(diff.before)},
                          {"after", side_record(diff.after)}};
  put_change("", whole_change(diff), unit, heading["total"]);
  if (const std::optional<double> limit = report.request.fail_above_percent) {
    heading["failed"] = std::ranges::any_of(watched_costs(diff), [&](const WatchedCost& cost) {
      return cost.change.rises_above(*limit);
    });
  }
  return heading;
}

}  // namespace

void write_changes_json(const DiffReport& report, OutputStream& out) {
  const ChangeTable table = report.table();
  const ChangeRecord heading = heading_record(report);
  out.write("{\n");
  for (const auto& member : heading.items()) {
    out.print("  \"{}\": {},\n", member.key(), member.value().dump());
  }
  out.write("  \"rows\": [");
  ChangeRecord record;
  for (size_t id = 0; id < table.rows.size(); ++id) {
    put_row(report, table, id, record);
    out.print("{}\n    {}", id == 0 ? "" : ",", record.dump());
  }
  out.write("\n  ]\n}\n");
}

void write_changes_csv(const DiffReport& report, OutputStream& out) {
  const ChangeTable table = report.table();
  ChangeRecord record;
  std::vector<std::string> fields;
  for (size_t id = 0; id < table.rows.size(); ++id) {
    put_row(report, table, id, record);
    if (id == 0) {
      for (const auto& member : record.items()) fields.push_back(member.key());
      out.print("{}\n", fmt::join(fields, ","));
    }
    fields.clear();
    for (const ChangeRecord& value : record) {
      fields.push_back(value.is_string() ? csv_text(value.get<std::string>())
                       : value.is_null() ? ""
                                         : value.dump());
    }
    out.print("{}\n", fmt::join(fields, ","));
  }
}

void write_changes_folded(const DiffReport& report, OutputStream& out) {
  const Diff& diff = report.diff;
  // Whole numbers, which every reader takes, unless they would be too coarse.
  const double unit = diff.after.metric().unit == Unit::nanoseconds ? 1e3 : 1;
  const Change whole = whole_change(diff);
  const int decimals = std::min(whole.before, whole.after) / unit < 1000 ? 6 : 0;
  std::string frames;
  std::vector<size_t> lengths = {0};  // of `frames`, by depth
  for (const ChangeRow& row : tree_changes(diff).rows) {
    const FunctionPair& pair = diff.functions.pairs[row.function];
    lengths.resize(row.depth + 1);
    frames.resize(lengths.back());
    if (row.depth > 0) frames += ';';
    frames += pair.is_nameless ? folded_image(pair.image) : folded_frame(pair.name);
    lengths.push_back(frames.size());
    if (row.self.before + row.self.after == 0) continue;
    out.print("{} {:.{}f} {:.{}f}\n", frames, row.self.before / unit, decimals,
              row.self.after / unit, decimals);
  }
}

}  // namespace op
