#pragma once

#include <string>
#include <vector>

#include "libpp/live/live_tables.h"

namespace op {

struct LiveKey {
  enum class Kind {
    text,
    up,
    down,
    left,
    right,
    page_up,
    page_down,
    home,
    end,
    enter,
    escape,
    backspace,
    tab,
    back_tab,
  };
  Kind kind = Kind::text;
  char byte = 0;  // of text
};

// Exactly as wide as the screen, and free of control characters.
struct LiveLine {
  enum class Style { plain, heading, bar, selected };
  std::string text;
  Style style = Style::plain;
};

// Where the user is among the tables of a live profile, what each key does, and what the screen
// shows. It knows no terminal.
class LiveBrowser {
 public:
  // Sessions are saved in `save_in`.
  LiveBrowser(LiveProfile& profile, const LiveQuery& first, Path save_in);

  // After the profile has changed.
  void refresh();
  // False for a key that quits.
  bool press(LiveKey key);
  std::vector<LiveLine> draw(size_t width, size_t height);
  // It stays at the bottom until the next key.
  void say(std::string message) { message_ = std::move(message); }
  const std::vector<Path>& saved_sessions() const { return saved_; }

 private:
  struct Page {
    LiveQuery query;
    std::string search;
    std::optional<uint64_t> chosen;  // the selection follows this row as the ranks change
    size_t cursor = 0;
    size_t top = 0;
    size_t shift = 0;
  };

  Page& page() { return pages_.back(); }
  const Page& page() const { return pages_.back(); }
  void edit_search(LiveKey key);
  bool press_letter(char letter);
  void move_cursor(ptrdiff_t rows);
  void turn_view(int step);
  void open_row();
  void go_back();
  void next_metric();
  void save();
  std::string tabs_line(size_t width) const;
  std::string subject_line() const;
  std::string bottom_line(size_t width) const;

  LiveProfile& profile_;
  LiveTables tables_;
  Path save_in_;
  std::vector<Path> saved_;
  uint32_t generation_;
  std::optional<MetricId> metric_;  // once the user has chosen one
  std::vector<Page> pages_;
  LiveTable table_;
  size_t rows_on_screen_ = 1;
  bool is_searching_ = false;
  bool shows_help_ = false;
  std::string message_;
};

}  // namespace op
