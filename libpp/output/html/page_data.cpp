#include "libpp/output/html/page_data.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "libop/base/text.h"
#include "libpp/output/html/page_menus.h"
#include "libpp/output/html/page_states.h"
#include "libpp/output/pictures/name_fitting.h"
#include "libpp/output/viewers/gzip.h"
#include "libpp/output/waiting/state_tones.h"
#include "libpp/report/measure.h"
#include "libpp/select/classes.h"

namespace op {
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

// PAGE_FAULTS counts "page faults", and CPU_CLK_UNHALTED "CPU_CLK_UNHALTED events".
std::string page_unit(const Metric& metric) {
  if (metric.unit != Unit::events) return std::string(unit_name(metric.unit));
  const std::string_view counted = Measure(metric).text_unit();
  if (counted != Measure(metric).unit()) return std::string(counted);
  std::string words = absl::AsciiStrToLower(metric.name);
  const auto is_plain = [](char c) { return absl::ascii_isalpha(c) || c == '_' || c == '-'; };
  const bool is_plural = words.ends_with('s') && !words.ends_with("ss");
  if (!is_plural || !std::ranges::all_of(words, is_plain))
    return printable(metric.name) + " events";
  std::ranges::replace_if(
      words, [](char c) { return !absl::ascii_isalpha(c); }, ' ');
  return words;
}

PageJson page_functions(const PageTables& tables) {
  std::vector<std::tuple<std::string, size_t>> shown;
  shown.reserve(tables.functions.size());
  for (const auto& [name, binary] : tables.functions) {
    const size_t row = shown.size();
    const std::string& brief = row < tables.short_names.size() ? tables.short_names[row] : name;
    shown.emplace_back(brief == name ? "" : brief, utf16_length(scope_of_name(printable(brief))));
  }
  PageJson functions = page_columns(tables.functions, {"name", "binary"});
  functions.update(page_columns(shown, {"shortName", "scope"}));
  return functions;
}

PageJson page_notices(const PageHeader& header) {
  constexpr std::array kRankNames{"finding", "serious", "warning", "note"};
  PageJson notices = PageJson::array();
  for (const PageNotice& notice : header.notices) {
    notices.push_back(
        {{"rank", kRankNames.at(static_cast<size_t>(notice.rank))}, {"text", notice.text}});
  }
  return notices;
}

PageJson page_events(const Report& report) {
  const Selection& selection = report.profile.selection();
  const bool only_samples = selection.info.legacy && report.baseline == nullptr;
  PageJson events = PageJson::array();
  for (const MetricId event : sampled_metrics(selection)) {
    const Metric& info = selection.info.metrics[event];
    events.push_back(
        {{"name", printable(info.name)},
         {"unit", only_samples ? "samples" : page_unit(info)},
         {"showsWeight", Measure(info).is_weight()},
         {"hasStates", is_wall_clock(info) && report.baseline == nullptr},
         {"isLevel", info.combining == Combining::level && report.baseline == nullptr}});
  }
  return events;
}

PageJson page_thread_states(const Selection& selection) {
  const PageStates states = page_states(selection);
  PageJson tones = PageJson::array();
  for (const StateTone& tone : kStateTones) {
    tones.push_back(
        {{"meaning", tone.meaning}, {"light", tone.colour}, {"dark", tone.dark_colour}});
  }
  return {{"tones", tones},
          {"lanes", page_columns(states.lanes, {"label", "tid"})},
          {"contexts", page_columns(states.contexts, {"lane", "tone", "activity"})}};
}

PageJson page_menu_list(const Report& report) {
  PageJson menus = PageJson::array();
  for (const PageMenu& menu : page_menus(report)) {
    menus.push_back({{"key", menu.key},
                     {"title", menu.title},
                     {"within", menu.within},
                     {"options", menu.options},
                     {"ofContext", menu.of_context}});
  }
  return menus;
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
    by_function[std::to_string(tables.row_of_function[function])] =
        page_columns(rows, {"address", "text", "file", "line"});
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

PageJson page_comparison(const PageComparison& comparison) {
  return {{"per", comparison.per},
          {"scales", {comparison.scale_after, comparison.scale_before}},
          {"whole", comparison.whole_noise},
          {"self", comparison.self_noise},
          {"total", comparison.total_noise},
          {"named", comparison.named}};
}

// All but the two tables that may have millions of rows.
PageJson page_small_parts(const Report& report, const PageHeader& header, PageTables& tables,
                          const PageListings& listings, const PageSources& sources) {
  const bool no_source = report.request.no_source;
  PageJson page;
  page["title"] = header.title;
  page["facts"] = header.facts;
  page["notices"] = page_notices(header);
  page["hasStacks"] = page_has_stacks(report);
  page["isDifference"] = report.baseline != nullptr;
  page["events"] = page_events(report);
  page["binaries"] = page_columns(tables.binaries.rows(), {"path", "isKernel"});
  page["functions"] = page_functions(tables);
  page["places"] = page_columns(tables.places.rows(), {"fn", "file", "line", "instruction"});
  page["menus"] = page_menu_list(report);
  if (report.baseline == nullptr && has_wall_clock(report.profile.selection())) {
    page["states"] = page_thread_states(report.profile.selection());
  }
  page["periods"] = page_columns(tables.periods.rows(), {"begin", "end"});
  page["arcs"] = page_columns(tables.arcs, {"event", "context", "caller", "callee", "weight"});
  page["listings"] = page_listings(listings, tables);
  page["sources"] = page_sources(sources, tables);
  PageJson& files = page["files"] = PageJson::array();
  PageJson& reasons = page["whyNoSource"] = PageJson::array();
  for (const std::string_view file : tables.files.rows()) {
    files.push_back(printable(file));
    const auto known = sources.why_absent.find(file);
    reasons.push_back(no_source                           ? "left out by --no-source"
                      : known != sources.why_absent.end() ? known->second
                                                          : "not found; try --search-dirs");
  }
  page["whyNoAssembly"] = fmt::format(
      "No assembly for this function. The page holds the hottest {} KiB of the code that was at "
      "hand; opannotate --assembly has no such limit.",
      kPageCodeKiB);
  return page;
}

// As a JSON value, a number would take 16 bytes, so these go straight to the compressor.
template <typename Row, typename Getter>
void write_page_column(GzipStream& gzip, std::string_view before, const std::vector<Row>& rows,
                       Getter value_of) {
  gzip.write(before);
  gzip.write(":[");
  for (const Row& row : rows) {
    if (&row != rows.data()) gzip.write(",");
    const fmt::format_int digits(std::invoke(value_of, row));
    gzip.write({digits.data(), digits.size()});
  }
  gzip.write("]");
}

}  // namespace

std::string compress_page_data(const Report& report,
                               const std::optional<PageComparison>& comparison,
                               const PageHeader& header, PageTables& tables,
                               const PageListings& listings, const PageSources& sources) {
  std::string compressed;
  GzipStream gzip([&](std::string_view bytes) { compressed += bytes; });
  PageJson small_parts = page_small_parts(report, header, tables, listings, sources);
  if (comparison) small_parts["comparison"] = page_comparison(*comparison);
  std::string open_object =
      std::exchange(small_parts, nullptr).dump(-1, ' ', false, PageJson::error_handler_t::replace);
  open_object.pop_back();
  gzip.write(open_object);

  const auto rows_up = [&](const Stack& stack) {
    return is_root(stack.parent) ? 0 : &stack - &tables.stacks[stack.parent];
  };
  write_page_column(gzip, R"(,"stacks":{"up")", tables.stacks, rows_up);
  write_page_column(gzip, R"(,"place")", tables.stacks, &Stack::frame);
  write_page_column(gzip, R"(},"counts":{"side")", tables.counts, &PageCount::side);
  write_page_column(gzip, R"(,"event")", tables.counts, &PageCount::event);
  write_page_column(gzip, R"(,"context")", tables.counts, &PageCount::context);
  write_page_column(gzip, R"(,"stack")", tables.counts, &PageCount::stack);
  const auto is_charged_higher = [](const PageCount& each) { return each.charged != each.stack; };
  if (std::ranges::any_of(tables.counts, is_charged_higher)) {
    write_page_column(gzip, R"(,"charged")", tables.counts, &PageCount::charged);
  }
  write_page_column(gzip, R"(,"period")", tables.counts, &PageCount::period);
  write_page_column(gzip, R"(,"samples")", tables.counts, &PageCount::samples);
  write_page_column(gzip, R"(,"weight")", tables.counts, &PageCount::weight);
  gzip.write("}}");
  gzip.finish();
  return compressed;
}

}  // namespace op
