#pragma once

#include <optional>

#include "libpp/live/live_browser.h"

namespace op {

// The terminal, through ncurses. It is put back as it was when this ends, or the program crashes.
// There may be one at a time.
class Screen {
 public:
  // Whether stdin and stdout are a terminal that can be drawn on.
  static bool is_possible();

  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  void draw(LiveBrowser& browser);
  // The next key that has been typed; it does not wait.
  std::optional<LiveKey> take_key();
  // After SIGWINCH or SIGCONT.
  void adapt();
  // For SIGTSTP: gives the terminal back until the program is continued.
  void suspend();
};

}  // namespace op
