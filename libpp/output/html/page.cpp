#include "libpp/output/html/page.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <nlohmann/json.hpp>

#include "libop/base/text.h"
#include "libpp/output/gzip.h"
#include "libpp/output/html/page_header.h"
#include "libpp/output/html/page_tables.h"
#include "libpp/select/classes.h"

namespace op {

extern const std::string_view kPageMarkup;
extern const std::string_view kPageStyle;
extern const std::string_view kPageScript;

namespace {

using PageJson = nlohmann::json;

template <typename Value>
PageJson page_value(const Value& value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    return value;
  } else {
    return printable(value);
  }
}

// Rows of tuples as one array for each member, which compresses far better.
template <typename Row>
PageJson page_columns(const std::vector<Row>& rows,
                      const std::array<const char*, std::tuple_size_v<Row>>& names) {
  std::array<PageJson::array_t, std::tuple_size_v<Row>> columns;
  for (PageJson::array_t& column : columns) column.reserve(rows.size());
  for (const Row& row : rows) {
    auto column = columns.begin();
    std::apply([&](const auto&... value) { (column++->push_back(page_value(value)), ...); }, row);
  }
  PageJson table;
  for (size_t i = 0; i < names.size(); ++i) table[names[i]] = std::move(columns[i]);
  return table;
}

PageJson page_events(const Selection& selection) {
  PageJson events = PageJson::array();
  for (const MetricId event : sampled_metrics(selection)) {
    const Metric& info = selection.info.metrics[event];
    events.push_back({{"name", printable(info.name)},
                      {"unit", selection.info.legacy ? "samples" : unit_name(info.unit)}});
  }
  return events;
}

PageJson page_stacks(const PageTables& tables) {
  std::vector<std::array<uint32_t, 2>> stacks;
  for (const Stack& stack : tables.stacks) {
    const auto row = static_cast<StackId>(stacks.size());
    stacks.push_back({is_root(stack.parent) ? 0 : row - stack.parent, stack.frame});
  }
  return page_columns(stacks, {"up", "place"});
}

PageJson page_listings(const PageListings& listings, PageTables& tables) {
  PageJson by_function = PageJson::object();
  for (const auto& [function, listing] : listings) {
    std::vector<std::tuple<std::string, std::string_view, int32_t, uint32_t>> rows;
    for (size_t i = 0; i < listing.instructions.size(); ++i) {
      rows.emplace_back(fmt::format("{:x}", listing.instructions[i].address.value),
                        listing.instructions[i].text, tables.file(listing.lines[i]),
                        listing.lines[i].line);
    }
    by_function[std::to_string(function)] = page_columns(rows, {"address", "text", "file", "line"});
  }
  return by_function;
}

PageJson page_sources(const PageSources& sources, PageTables& tables) {
  PageJson by_file = PageJson::object();
  for (const auto& [path, lines] : sources.files) {
    PageJson& file = by_file[std::to_string(tables.files(path))] = PageJson::object();
    for (const auto& [line, text] : lines) file[std::to_string(line)] = text;
  }
  return by_file;
}

// The Profile of script/profile.js.
PageJson page_profile(const Report& report) {
  const bool no_source = report.request.no_source;
  const PageListings listings = disassemble_for_page(report.profile);
  const PageSources sources = no_source ? PageSources() : read_sources_for_page(report);
  PageTables tables = build_page_tables(report, listings);
  PageHeader header = describe_for_page(report);
  header.notices.insert(header.notices.end(), sources.notices.begin(), sources.notices.end());
  for (const std::string& notice : sources.notices) report.notify(notice);

  PageJson page;
  page["title"] = header.title;
  page["facts"] = header.facts;
  page["notices"] = header.notices;
  page["hasStacks"] = page_has_stacks(report);
  page["isDifference"] = report.baseline != nullptr;
  page["events"] = page_events(report.profile.selection());
  page["binaries"] = page_columns(tables.binaries.rows(), {"path", "isKernel"});
  page["functions"] = page_columns(tables.functions, {"name", "binary"});
  page["places"] = page_columns(tables.places.rows(), {"fn", "file", "line", "instruction"});
  page["stacks"] = page_stacks(tables);
  page["contexts"] =
      page_columns(tables.contexts.rows(), {"pid", "tid", "cpu", "program", "thread"});
  page["periods"] = page_columns(tables.periods.rows(), {"begin", "end"});
  page["counts"] = page_columns(
      tables.counts, {"side", "event", "context", "stack", "period", "samples", "weight"});
  page["arcs"] =
      page_columns(tables.arcs, {"side", "event", "context", "caller", "callee", "weight"});
  page["listings"] = page_listings(listings, tables);
  page["sources"] = page_sources(sources, tables);
  PageJson& files = page["files"] = PageJson::array();
  for (const std::string_view file : tables.files.rows()) files.push_back(printable(file));
  page["whyNoSource"] = no_source ? "left out by --no-source" : "not found; try --search-dirs";
  page["whyNoAssembly"] = fmt::format(
      "No assembly for this function. The page holds the hottest {} KiB of the code that was at "
      "hand; opannotate --assembly has no such limit.",
      kPageCodeKiB);
  return page;
}

// No name is ever part of the markup: they all travel as base64, and the script shows them as text.
void write_html(const Report& report, OutputStream& out) {
  std::string compressed;
  GzipStream gzip([&](std::string_view bytes) { compressed += bytes; });
  gzip.write(page_profile(report).dump(-1, ' ', false, PageJson::error_handler_t::replace));
  gzip.finish();
  out.write(absl::StrReplaceAll(std::string(kPageMarkup),
                                {{"{{style}}", std::string(kPageStyle)},
                                 {"{{script}}", std::string(kPageScript)},
                                 {"{{profile}}", absl::Base64Escape(compressed)}}));
}

}  // namespace

Format html_format() {
  using namespace flag;
  constexpr Flags kTakes = kInStacks | kTree | kDetails | kDebugInfo | kSource;
  return {.name = "html",
          .endings = {".html", ".htm"},
          .views = {{View::difference, kComparison, kTakes, write_html},
                    {.view = View::stacks, .takes = kTakes, .write = write_html}},
          .needs = {.callers = true, .detail = SymbolDetail::lines, .every_dimension = true}};
}

}  // namespace op
