#include <algorithm>
#include <array>

#include "libop/base/text.h"
#include "libpp/live/live_browser.h"
#include "libpp/live/live_text.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

// Each fits 40 columns.
constexpr auto kLiveHelp = std::to_array<std::string_view>({
    "Enter      open the row",
    "Esc        go back, or end a search",
    "Tab        next view; Shift: previous",
    "Up Down    move; also j k PgUp PgDn",
    "Left Right scroll long names and lines",
    "/          show only rows with a text",
    "a          all, or the last seconds",
    "Space f    freeze, or go on",
    "r          reset: count from now on",
    "m          next metric",
    "o          order by self or total",
    "s          save the period as a session",
    "q          quit",
});

constexpr auto kViewNames = std::to_array<std::string_view>(
    {"functions", "binaries", "processes", "threads", "callers", "callees", "lines"});

}  // namespace

std::string LiveBrowser::tabs_line(size_t width) const {
  const LiveQuery& query = page().query;
  const auto current = static_cast<size_t>(query.view);
  const auto split = static_cast<size_t>(LiveView::callers);
  std::string text;
  for (size_t view = query.is_of_routine() ? split : 0;
       view < (query.is_of_routine() ? kViewNames.size() : split); ++view) {
    text += view == current ? fmt::format("[{}] ", kViewNames[view])
                            : fmt::format("{} ", kViewNames[view]);
  }
  std::string scope;
  if (const auto task = query.thread ? query.thread : query.process) {
    scope += " in " + tables_.task_name(*task);
  }
  if (query.binary && !query.is_of_routine()) {
    scope += " in " + printable(image_name(profile_.names().image(*query.binary), false));
  }
  if (query.by_total && table_.has_totals && !query.is_of_routine()) scope += " by total";
  if (text.size() + scope.size() > width + 1) text = fmt::format("[{}]", kViewNames[current]);
  return text + scope;
}

std::string LiveBrowser::subject_line() const {
  const LiveTable::Row& subject = table_.subject;
  const LiveNames::Routine& routine = profile_.names().routine(subject.id);
  std::string text = fmt::format("{:.1f}% self", percent(subject.self, table_.whole));
  if (profile_.has_stacks())
    text += fmt::format(", {:.1f}% total", percent(subject.total, table_.whole));
  // With its parameters, since overloads have the same short name.
  return fmt::format("{}: {} in {}", text,
                     printable(demangle(routine.symbol, Demangling::smart, routine.language)),
                     subject.detail);
}

std::string LiveBrowser::bottom_line(size_t width) const {
  if (shows_help_) return "Any key goes back.";
  if (!message_.empty()) return message_;
  if (is_searching_) return "/" + printable(page().search) + "_";
  if (!page().search.empty()) return fmt::format("/{}  (Esc shows all)", printable(page().search));
  std::string text = "? help  q quit";
  for (const std::string_view hint : {"Enter open", "Tab view", "Esc back", "/ search", "a all",
                                      "f freeze", "r reset", "s save", "m metric", "o order"}) {
    if (hint == "Esc back" && pages_.size() == 1) continue;
    if (text.size() + 2 + hint.size() > width) break;
    text.append("  ").append(hint);
  }
  return text;
}

std::vector<LiveLine> LiveBrowser::draw(size_t width, size_t height) {
  using Style = LiveLine::Style;
  std::vector<LiveLine> lines;
  const auto add = [&](std::string_view text, Style style = Style::plain) {
    lines.push_back({fit_to_columns(text, width), style});
  };
  const LiveQuery& query = page().query;
  add("optop  " + describe_target(profile_), Style::heading);
  if (shows_help_) {
    for (const std::string_view line : kLiveHelp) add(line);
  } else if (query.metric < profile_.info().metrics.size() && !profile_.info().runs.empty()) {
    add(describe_period(profile_, query.metric, table_.whole, wall_clock_ns()));
    if (query.is_of_routine()) add(subject_line(), Style::heading);
    add(tabs_line(width));
    if (!table_.note.empty()) add(table_.note);

    rows_on_screen_ = std::max(height, lines.size() + 3) - lines.size() - 2;
    const std::span<LiveTable::Row> rows = table_.rows;
    size_t& top = page().top;
    const size_t cursor = page().cursor;
    if (cursor >= top + 2 * rows_on_screen_) top = cursor - rows_on_screen_ / 2;
    top = std::min(top, std::max(rows.size(), rows_on_screen_) - rows_on_screen_);
    top = std::clamp(top, std::max(cursor + 1, rows_on_screen_) - rows_on_screen_, cursor);
    const auto shown = rows.subspan(top, std::min(rows_on_screen_, rows.size() - top));
    tables_.name_rows(query, shown);
    const LiveColumns columns(table_, shown, profile_.info().metrics[query.metric], width);
    lines.push_back({columns.titles(), Style::bar});
    for (size_t row = 0; row < shown.size(); ++row) {
      lines.push_back({columns.line(shown[row], page().shift),
                       top + row == cursor ? Style::selected : Style::plain});
    }
    if (rows.empty()) add(page().search.empty() ? "No samples." : "Nothing matches.");
  }
  if (height == 0) return {};
  lines.resize(height - 1, {std::string(width, ' ')});
  lines.push_back({fit_to_columns(bottom_line(width), width, is_searching_), Style::bar});
  return lines;
}

}  // namespace op
