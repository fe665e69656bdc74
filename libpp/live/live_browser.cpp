#include "libpp/live/live_browser.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/live/live_save.h"

namespace op {
namespace {

constexpr size_t kSidewaysStep = 16;
constexpr size_t kDeepestHistory = 1000;

bool row_has_text(const LiveTable::Row& row, const std::string& lower) {
  return absl::AsciiStrToLower(row.name).find(lower) != std::string::npos ||
         absl::AsciiStrToLower(row.detail).find(lower) != std::string::npos;
}

}  // namespace

LiveBrowser::LiveBrowser(LiveProfile& profile, const LiveQuery& first, Path save_in)
    : profile_(profile),
      tables_(profile),
      save_in_(std::move(save_in)),
      generation_(profile.generation()),
      pages_({{.query = first}}) {
  refresh();
}

void LiveBrowser::refresh() {
  if (std::exchange(generation_, profile_.generation()) != profile_.generation()) {
    pages_.resize(1);
    page().chosen.reset();
  }
  const size_t metrics = profile_.info().metrics.size();
  if (metric_ >= metrics) metric_.reset();
  LiveQuery& query = page().query;
  query.metric = metric_.value_or(0);
  while (!metric_ && query.metric + 1 < metrics &&
         tables_.whole_of({.metric = query.metric}).samples == 0) {
    ++query.metric;
  }
  table_ = tables_.build(query);

  std::vector<LiveTable::Row>& rows = table_.rows;
  if (const std::string lower = absl::AsciiStrToLower(page().search); !lower.empty()) {
    tables_.name_rows(query, rows);
    std::erase_if(rows, [&](const LiveTable::Row& row) { return !row_has_text(row, lower); });
  }
  if (!page().chosen && query.view == LiveView::lines && !rows.empty()) {
    page().chosen = std::ranges::max(rows, {}, [](auto& row) { return row.total.weight; }).id;
  }
  const auto chosen =
      std::ranges::find_if(rows, [&](auto& row) { return row.id == page().chosen; });
  if (chosen != rows.end()) page().cursor = chosen - rows.begin();
  page().cursor = std::min(page().cursor, std::max<size_t>(rows.size(), 1) - 1);
}

bool LiveBrowser::press(LiveKey key) {
  using Kind = LiveKey::Kind;
  message_.clear();
  if (std::exchange(shows_help_, false)) return true;
  if (is_searching_ && (key.kind == Kind::text || key.kind == Kind::enter ||
                        key.kind == Kind::escape || key.kind == Kind::backspace)) {
    edit_search(key);
    return true;
  }
  const auto screenful = static_cast<ptrdiff_t>(rows_on_screen_);
  switch (key.kind) {
    case Kind::text:
      return press_letter(key.byte);
    case Kind::up:
    case Kind::down:
      move_cursor(key.kind == Kind::up ? -1 : 1);
      break;
    case Kind::page_up:
    case Kind::page_down:
      move_cursor(key.kind == Kind::page_up ? -screenful : screenful);
      break;
    case Kind::home:
    case Kind::end:
      move_cursor(std::ssize(table_.rows) * (key.kind == Kind::home ? -1 : 1));
      break;
    case Kind::left:
      page().shift -= std::min(page().shift, kSidewaysStep);
      break;
    case Kind::right:
      page().shift += kSidewaysStep;
      break;
    case Kind::tab:
    case Kind::back_tab:
      turn_view(key.kind == Kind::tab ? 1 : -1);
      break;
    case Kind::enter:
      open_row();
      break;
    case Kind::escape:
    case Kind::backspace:
      go_back();
      break;
  }
  return true;
}

bool LiveBrowser::press_letter(char letter) {
  switch (absl::ascii_tolower(letter)) {
    case 'q':
      return false;
    case 'j':
      move_cursor(1);
      return true;
    case 'k':
      move_cursor(-1);
      return true;
    case '?':
    case 'h':
      shows_help_ = true;
      return true;
    case '/':
      is_searching_ = true;
      return true;
    case 's':
      save();
      return true;
    case ' ':
    case 'f':
      profile_.freeze(!profile_.is_frozen());
      break;
    case 'a':
      profile_.show_everything(!profile_.shows_everything());
      break;
    case 'r':
      if (profile_.has_ended()) {
        say("The recording has ended, so nothing would follow a reset.");
        return true;
      }
      profile_.reset(wall_clock_ns());
      profile_.freeze(false);
      break;
    case 'm':
      next_metric();
      break;
    case 'o':
      if (!profile_.has_stacks()) say("Totals need call stacks: record with -g.");
      page().query.by_total = !page().query.by_total;
      break;
    default:
      return true;
  }
  refresh();
  return true;
}

void LiveBrowser::edit_search(LiveKey key) {
  std::string& search = page().search;
  if (key.kind == LiveKey::Kind::text) {
    if (!absl::ascii_iscntrl(key.byte)) search += key.byte;
  } else if (key.kind == LiveKey::Kind::backspace) {
    while (!search.empty() && (search.back() & 0xc0) == 0x80) search.pop_back();
    if (!search.empty()) search.pop_back();
  } else {
    is_searching_ = false;
    if (key.kind == LiveKey::Kind::enter) return;
    search.clear();
  }
  page().chosen.reset();
  page().cursor = 0;
  refresh();
}

void LiveBrowser::move_cursor(ptrdiff_t rows) {
  if (table_.rows.empty()) return;
  page().cursor = std::clamp<ptrdiff_t>(static_cast<ptrdiff_t>(page().cursor) + rows, 0,
                                        std::ssize(table_.rows) - 1);
  page().chosen = table_.rows[page().cursor].id;
  // The top of a ranking is where one watches from.
  if (page().cursor == 0 && page().query.view != LiveView::lines) page().chosen.reset();
}

void LiveBrowser::turn_view(int step) {
  LiveQuery query = page().query;
  const bool is_of_routine = query.is_of_routine();
  const int first = static_cast<int>(is_of_routine ? LiveView::callers : LiveView::functions);
  const int views =
      static_cast<int>(is_of_routine ? LiveView::lines : LiveView::threads) + 1 - first;
  query.view =
      static_cast<LiveView>(first + (static_cast<int>(query.view) - first + views + step) % views);
  page() = {.query = query};
  is_searching_ = false;
  refresh();
}

void LiveBrowser::open_row() {
  LiveQuery query = page().query;
  if (table_.rows.empty() || query.view == LiveView::lines) return;
  const auto id = static_cast<uint32_t>(table_.rows[page().cursor].id);
  if (query.view == LiveView::binaries) {
    query.binary = id;
  } else if (query.view == LiveView::processes) {
    query.process = id;
  } else if (query.view == LiveView::threads) {
    query.thread = id;
  } else {
    query.routine = id;
  }
  if (query.view == LiveView::functions) {
    query.view = profile_.has_stacks() ? LiveView::callers : LiveView::lines;
  } else if (!query.is_of_routine()) {
    query.view = LiveView::functions;
  }
  page().chosen = id;
  if (pages_.size() == kDeepestHistory) pages_.erase(pages_.begin() + 1);
  pages_.push_back({.query = query});
  refresh();
}

void LiveBrowser::go_back() {
  if (!page().search.empty()) {
    page().search.clear();
  } else if (pages_.size() > 1) {
    pages_.pop_back();
  }
  refresh();
}

void LiveBrowser::next_metric() {
  const size_t metrics = profile_.info().metrics.size();
  if (metrics < 2) return say("There is only one metric; -e records several.");
  metric_ = (page().query.metric + 1) % metrics;
}

void LiveBrowser::save() {
  try {
    const Path saved = save_shown_samples(profile_, save_in_, wall_clock_ns());
    saved_.push_back(saved);
    say("Saved in " + printable(saved.native()));
  } catch (const Error& error) {
    say("Not saved: " + printable(error.what()));
  }
}

}  // namespace op
