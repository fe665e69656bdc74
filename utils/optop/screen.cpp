#include "utils/optop/screen.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <clocale>
#include <csignal>
#include <cstdlib>

// Its macros have names such as move and erase.
#define NCURSES_NOMACROS
#include <curses.h>

// From <term.h>, whose macros have names such as lines and columns.
extern "C" int setupterm(const char* name, int fd, int* error);

namespace op {
namespace {

constexpr std::array kCrashSignals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};

// All that a signal handler needs, since it may not call ncurses.
struct Rescue {
  termios modes{};
  std::string codes;
  std::array<char, 64 << 10> stack{};
};
Rescue* rescue = nullptr;

void restore_and_crash(int signal) {
  tcsetattr(STDIN_FILENO, TCSANOW, &rescue->modes);
  [[maybe_unused]] const ssize_t written =
      write(STDOUT_FILENO, rescue->codes.data(), rescue->codes.size());
  raise(signal);
}

std::string terminal_code(const char* name) {
  const char* code = tigetstr(name);
  return code == nullptr ? "" : code;
}

void prepare_for_crashes(const termios& modes) {
  static Rescue storage;
  storage.modes = modes;
  storage.codes.clear();
  for (const char* name : {"sgr0", "cnorm", "rmkx", "rmcup"}) storage.codes += terminal_code(name);
  rescue = &storage;
  const stack_t stack{
      .ss_sp = storage.stack.data(), .ss_flags = 0, .ss_size = storage.stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_handler = restore_and_crash;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_ONSTACK);
  for (const int signal : kCrashSignals) sigaction(signal, &action, nullptr);
}

attr_t attributes_of(LiveLine::Style style) {
  switch (style) {
    case LiveLine::Style::heading:
      return A_BOLD;
    case LiveLine::Style::bar:
      return A_REVERSE;
    case LiveLine::Style::selected:
      return has_colors() && std::getenv("NO_COLOR") == nullptr ? COLOR_PAIR(1)
                                                                : A_REVERSE | A_BOLD;
    case LiveLine::Style::plain:
      break;
  }
  return A_NORMAL;
}

std::optional<LiveKey> key_for(int code) {
  using Kind = LiveKey::Kind;
  constexpr std::pair<int, Kind> kKeys[] = {
      {KEY_UP, Kind::up},        {KEY_DOWN, Kind::down},     {KEY_LEFT, Kind::left},
      {KEY_RIGHT, Kind::right},  {KEY_PPAGE, Kind::page_up}, {KEY_NPAGE, Kind::page_down},
      {KEY_HOME, Kind::home},    {KEY_END, Kind::end},       {KEY_ENTER, Kind::enter},
      {'\n', Kind::enter},       {'\r', Kind::enter},        {'\x1b', Kind::escape},
      {'\x7f', Kind::backspace}, {'\b', Kind::backspace},    {KEY_BACKSPACE, Kind::backspace},
      {'\t', Kind::tab},         {KEY_BTAB, Kind::back_tab}};
  for (const auto& [known, kind] : kKeys) {
    if (code == known) return LiveKey{kind};
  }
  if (code > UCHAR_MAX) return std::nullopt;
  return LiveKey{Kind::text, static_cast<char>(code)};
}

}  // namespace

bool Screen::is_possible() {
  int error = 0;
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 &&
         setupterm(nullptr, STDOUT_FILENO, &error) == OK && !terminal_code("cup").empty();
}

Screen::Screen() {
  constexpr int kEscapeDelayMs = 50;
  std::setlocale(LC_CTYPE, "");
  termios modes{};
  tcgetattr(STDIN_FILENO, &modes);
  if (newterm(nullptr, stdout, stdin) == nullptr) fail("cannot draw on this terminal; use --batch");
  prepare_for_crashes(modes);
  cbreak();
  noecho();
  nonl();
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(kEscapeDelayMs);
  curs_set(0);
  if (has_colors() && start_color() == OK) {
    use_default_colors();
    init_pair(1, COLOR_BLACK, COLOR_CYAN);
  }
}

Screen::~Screen() {
  endwin();
  for (const int signal : kCrashSignals) std::signal(signal, SIG_DFL);
}

void Screen::draw(LiveBrowser& browser) {
  werase(stdscr);
  int row = 0;
  for (const LiveLine& line : browser.draw(getmaxx(stdscr), getmaxy(stdscr))) {
    wattrset(stdscr, static_cast<int>(attributes_of(line.style)));
    mvwaddstr(stdscr, row++, 0, line.text.c_str());
  }
  wrefresh(stdscr);
}

std::optional<LiveKey> Screen::take_key() {
  constexpr int kRedraw = 'L' & 0x1f;
  for (int code = wgetch(stdscr); code != ERR; code = wgetch(stdscr)) {
    if (code == kRedraw) adapt();
    if (const std::optional<LiveKey> key = key_for(code)) return key;
  }
  return std::nullopt;
}

void Screen::adapt() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0) {
    resize_term(size.ws_row, size.ws_col);
  }
  clearok(curscr, true);
}

void Screen::suspend() {
  endwin();
  raise(SIGSTOP);
  adapt();
}

}  // namespace op
