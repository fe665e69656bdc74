#include "libpp/output/changes/change_tables.h"

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/output/changes/change_words.h"
#include "libpp/report/wording.h"

namespace op {
namespace {

constexpr std::string_view kCostTitles[] = {"before", "after", "change", "+/-", "%"};
constexpr size_t kCostColumns = std::size(kCostTitles);
constexpr char kNoiseLegend[] = "~ marks a change within noise.";

using TableCells = std::vector<std::string>;

// What text and Markdown both show.
struct ShownTable {
  bool has_totals = false;
  TableCells titles;  // of self, of total if there is one, and then of two names
  std::vector<TableCells> rows;
  bool has_marks = false;
  std::string folded;  // a sentence about the rows that are left out

  size_t number_columns() const { return titles.size() - 2; }
};

// In a tree, a row that has changed brings its callers with it.
std::vector<bool> rows_beyond_noise(const ChangeTable& table) {
  std::vector<bool> shown(table.rows.size());
  uint32_t wanted_below = 0;
  for (size_t id = shown.size(); id-- > 0;) {
    const ChangeRow& row = table.rows[id];
    shown[id] = row.significant() || row.depth < wanted_below;
    if (shown[id]) wanted_below = row.depth;
  }
  return shown;
}

std::string line_words(const LinePair& lines) {
  const SourceLine line = lines.after.known() ? lines.after : lines.before;
  if (!line.known()) return "(no line)";
  std::string text = line_text(line);
  if (!lines.after.known()) return text + " (before)";
  if (lines.before.known() && lines.before.line != line.line) {
    text += fmt::format(" (was {})", lines.before.line);
  }
  return text;
}

std::string row_name(const Diff& diff, const ChangeTable& table, size_t id) {
  return table.view == ChangeTable::View::lines
             ? line_words(table.lines[id])
             : printable(diff.functions.pairs[table.rows[id].function].name);
}

std::string describe_folded(const Diff& diff, const ChangeTable& table,
                            const std::vector<bool>& shown) {
  std::optional<size_t> largest;
  const auto size_of = [&](size_t id) { return std::abs(table.rows[id].self.difference()); };
  for (size_t id = 0; id < shown.size(); ++id) {
    if (!shown[id] && (!largest || size_of(id) > size_of(*largest))) largest = id;
  }
  if (!largest) return "";
  const auto count = std::ranges::count(shown, false);
  const std::string_view noun = table.view == ChangeTable::View::functions ? "function"
                                : table.view == ChangeTable::View::tree    ? "call path"
                                                                           : "line";
  const CostWords words(diff);
  const Change& change = table.rows[*largest].self;
  return fmt::format("{} {}{} within noise (--all lists {}). The largest is {} +/- {} {}, in {}.",
                     count, noun, count == 1 ? " is" : "s are", count == 1 ? "it" : "them",
                     words.difference(change), words.margin(change), words.unit(),
                     row_name(diff, table, *largest));
}

// Rows that changed only through their callees follow those that changed themselves.
std::vector<size_t> order_to_show(const ChangeTable& table, const std::vector<bool>& shown,
                                  bool all) {
  std::vector<size_t> order;
  for (size_t id = 0; id < shown.size(); ++id) {
    if (shown[id]) order.push_back(id);
  }
  if (all || table.view == ChangeTable::View::tree) return order;
  std::ranges::stable_sort(order, {}, [&](size_t id) {
    const ChangeRow& row = table.rows[id];
    return row.self.significant() ? -HUGE_VAL : -std::abs(row.total.difference());
  });
  return order;
}

ShownTable lay_out_changes(const DiffReport& report, std::string_view indent) {
  const Diff& diff = report.diff;
  const ChangeTable table = report.table();
  // What was asked for by name is never folded away.
  const bool all =
      report.request.all || (!diff.named.empty() && table.view == ChangeTable::View::functions);
  const std::vector<bool> shown =
      all ? std::vector<bool>(table.rows.size(), true) : rows_beyond_noise(table);
  ShownTable result{.has_totals = diff.has_stacks || report.request.inline_frames ||
                                  table.view == ChangeTable::View::tree,
                    .folded = describe_folded(diff, table, shown)};
  for (int group = result.has_totals ? 2 : 1; group > 0; --group) {
    result.titles.insert(result.titles.end(), std::begin(kCostTitles), std::end(kCostTitles));
  }
  result.titles.emplace_back("image");
  result.titles.emplace_back(table.view == ChangeTable::View::lines ? "line" : "symbol");

  const CostWords words(diff);
  const auto add_cost = [&](const Change& change, TableCells& cells) {
    if (change.before + change.after == 0) return cells.resize(cells.size() + kCostColumns, "");
    result.has_marks |= !change.significant();
    cells.insert(cells.end(),
                 {words.cost(change.before), words.cost(change.after), words.difference(change),
                  words.margin(change), change.significant() ? percent_words(change) : "~"});
  };
  for (const size_t id : order_to_show(table, shown, all)) {
    const ChangeRow& row = table.rows[id];
    TableCells& cells = result.rows.emplace_back();
    add_cost(row.self, cells);
    if (result.has_totals) add_cost(row.total, cells);
    cells.push_back(printable(diff.functions.pairs[row.function].image));
    std::string& name = cells.emplace_back();
    for (uint32_t level = 0; level < row.depth; ++level) name += indent;
    name += row_name(diff, table, id);
  }
  return result;
}

void write_aligned(const ShownTable& table, OutputStream& out) {
  std::vector<size_t> widths;
  for (const std::string& title : table.titles) widths.push_back(title.size());
  for (const TableCells& cells : table.rows) {
    for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  for (size_t first = 0; table.has_totals && first < table.number_columns();
       first += kCostColumns) {
    size_t width = 2 * (kCostColumns - 1);
    for (size_t i = 0; i < kCostColumns; ++i) width += widths[first + i];
    out.print("{:-^{}}{}", first == 0 ? " self " : " total ", width, first == 0 ? "  " : "\n");
  }
  const auto write_row = [&](const TableCells& cells) {
    const size_t image = table.number_columns();
    for (size_t i = 0; i < image; ++i) out.print("{:>{}}  ", cells[i], widths[i]);
    out.print("{:<{}}  {}\n", cells[image], widths[image], cells.back());
  };
  write_row(table.titles);
  std::ranges::for_each(table.rows, write_row);
}

// Nothing in a name may become a link, a tag, emphasis or a new cell.
std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\`*_[]<>|&~$!@#").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace

void write_changes_text(const DiffReport& report, OutputStream& out) {
  const Diff& diff = report.diff;
  const ShownTable table = lay_out_changes(report, "  ");
  out.print("Before: {}\nAfter:  {}\n{}\n{}\n\n", describe_side(diff.before),
            describe_side(diff.after), describe_costs(diff), describe_noise(diff));
  out.print("Whole program: {}\n", CostWords(diff).sentence(whole_change(diff)));
  if (!table.rows.empty()) {
    out.write("\n");
    write_aligned(table, out);
  }
  if (table.has_marks || !table.folded.empty()) out.write("\n");
  if (table.has_marks) out.print("{}\n", kNoiseLegend);
  if (!table.folded.empty()) out.print("{}\n", table.folded);
}

void write_changes_markdown(const DiffReport& report, OutputStream& out) {
  const Diff& diff = report.diff;
  ShownTable table = lay_out_changes(report, "\u2003");  // an em space, which Markdown keeps
  out.print("**Whole program: {}**\n\n", CostWords(diff).sentence(whole_change(diff)));
  const auto write_row = [&](const TableCells& cells) {
    for (const std::string& cell : cells) out.print("| {} ", markdown_text(cell));
    out.write("|\n");
  };
  if (!table.rows.empty()) {
    if (table.has_totals) {
      table.titles[0].insert(0, "self: ");
      table.titles[kCostColumns].insert(0, "total: ");
    }
    write_row(table.titles);
    for (size_t i = 0; i < table.number_columns(); ++i) out.write("|--:");
    out.write("|---|---|\n");
    std::ranges::for_each(table.rows, write_row);
    out.write("\n");
  }
  for (const std::string& note :
       {table.folded, std::string(table.has_marks ? kNoiseLegend : ""),
        "Before: " + describe_side(diff.before), "After: " + describe_side(diff.after),
        describe_costs(diff) + " " + describe_noise(diff)}) {
    if (!note.empty()) out.print("- {}\n", markdown_text(note));
  }
}

}  // namespace op
