#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <termios.h>

#include <csignal>

#include "libop/base/text.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// tmux is the terminal, so what is checked is what a real one shows.
class Tmux {
 public:
  Tmux(const TempDir& directory, const Words& command) : socket_(directory / "tmux") {
    Words words = {"new-session", "-d", "-x", "100", "-y", "30", "-c", directory.path()};
    words.insert(words.end(), command.begin(), command.end());
    call(words);
  }
  ~Tmux() { run({"tmux", "-S", socket_, "kill-server"}); }

  std::string call(Words words) const {
    words.insert(words.begin(), {"tmux", "-u", "-f", "/dev/null", "-S", socket_});
    return run_ok(words, {.environment = {"LC_ALL=C.UTF-8", "TMUX="}});
  }
  std::string screen() const { return call({"capture-pane", "-p"}); }

  // Types the keys, and gives the screen once it has the text.
  std::string after(const Words& keys, const std::string& text) const {
    for (const std::string& key : keys) call({"send-keys", key});
    std::string shown;
    if (!eventually([&] { return (shown = screen()).find(text) != std::string::npos; })) {
      throw std::runtime_error("the screen never showed \"" + text + "\":\n" + shown);
    }
    return shown;
  }

 private:
  std::string socket_;
};

TEST(Screen, DrillsDownSearchesFreezesSavesAndSurvivesAResize) {
  SKIP_UNLESS_SAMPLING();
  SKIP_UNLESS_INSTALLED("tmux");
  const TempDir dir;
  const std::string program = compile("split.c", dir / "split", {"-g"});
  const Tmux tmux(dir, {"sh", "-c", "\"$@\"; echo status $?; read x", "sh", tool("optop"), "-g",
                        "-i", "0.2", "-e", "CPU_CLOCK,PAGE_FAULTS", "-a", program, "600"});
  EXPECT_THAT(tmux.after({}, " heavy\n"), HasSubstr("[functions]"));
  EXPECT_THAT(tmux.after({"/", "HEAV", "Enter"}, "/HEAV  (Esc"), Not(HasSubstr(" main\n")));
  EXPECT_THAT(tmux.after({"Enter"}, "[callers]"), HasSubstr(" main\n"));
  EXPECT_THAT(tmux.after({"BTab"}, "[lines]"), HasSubstr("SPIN(seconds);"));
  tmux.after({"Tab", "Enter"}, "total: main in split");
  EXPECT_THAT(tmux.after({"Tab"}, "[callees]"), HasSubstr(" heavy\n"));
  tmux.after({"BSpace", "BSpace", "Escape"}, "? help");
  EXPECT_THAT(tmux.after({"Tab", "Tab"}, "[processes]"), HasSubstr("split 600\n"));
  tmux.after({"Enter"}, "in process ");
  tmux.after({"m"}, "PAGE_FAULTS, all");

  const std::string frozen = tmux.after({"m", "f"}, "[frozen] CPU_CLOCK");
  const std::string samples = split(frozen.substr(frozen.find(" s: ") + 4), ' ')[0];
  const std::string said = tmux.after({"s"}, "Saved in ");
  const std::string saved(trim(said.substr(said.find("Saved in ") + 9)));
  const std::string report = run_ok(
      {tool("opreport"), "--session-dir=" + (dir / saved), "event:CPU_CLOCK", "-n", "--by=run"});
  // A later flush may have completed the last 10 ms that were shown, at 1 kHz.
  EXPECT_THAT(std::stoi(report) - std::stoi(samples),
              testing::AllOf(testing::Ge(0), testing::Le(12)));

  tmux.call({"resize-window", "-x", "2", "-y", "2"});
  tmux.call({"resize-window", "-x", "40", "-y", "10"});
  EXPECT_THAT(tmux.after({"r"}, "  self  total function\n"), Not(HasSubstr("frozen")));
  EXPECT_THAT(tmux.after({}, "% heavy\n"), testing::EndsWith("q quit  Enter open  Tab view\n"));
  tmux.after({"q"}, "status 0");
}

// A bare pseudo-terminal, for the bytes themselves and the terminal's modes.
class Pty {
 public:
  Pty() {
    const winsize size{24, 80, 0, 0};
    unlockpt(master_.get());
    ioctl(master_.get(), TIOCSWINSZ, &size);
    device_.reset(open(ptsname(master_.get()), O_RDWR | O_NOCTTY | O_CLOEXEC));
  }

  RunOptions options(const TempDir& scratch, const std::string& type = "xterm") const {
    return {.environment = {"TERM=" + type, "TMPDIR=" + scratch.path().native()},
            .before_exec = [this] {
              const rlimit no_core{};
              setrlimit(RLIMIT_CORE, &no_core);
              for (const int stream : {0, 1, 2}) dup2(device_.get(), stream);
            }};
  }
  tcflag_t modes() const {
    termios modes{};
    tcgetattr(device_.get(), &modes);
    return modes.c_lflag;
  }
  const std::string& output() {
    char piece[4096];
    for (ssize_t size = 0; (size = read(master_.get(), piece, sizeof piece)) > 0;) {
      output_.append(piece, size);
    }
    return output_;
  }
  bool shows(std::string_view text) {
    return eventually([&] { return output().find(text) != std::string::npos; });
  }
  void type(std::string_view keys) const { write_all(master_.get(), keys, "terminal"); }
  void hang_up() { master_.reset(); }

 private:
  UniqueFd master_{posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK)};
  UniqueFd device_;
  std::string output_;
};

constexpr char kLeaveScreen[] = "\x1b[?1049l";

class Terminal : public testing::Test {
 protected:
  Words command() const { return {tool("optop"), "-i", "0.1", "--by=process", program_, "600"}; }
  bool program_runs() const {
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      std::error_code ignored;
      if (read_symlink(entry.path() / "exe", ignored) == program_) return true;
    }
    return false;
  }

  TempDir dir_;
  std::string program_ = compile("named_spin.c", dir_ / "evil\x1b]0;x\a\x9b", {"-DNAME=spin"});
};

TEST_F(Terminal, IsRestoredOnEveryExit) {
  SKIP_UNLESS_SAMPLING();
  for (const int signal : {0, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGSEGV}) {
    SCOPED_TRACE(signal);
    const TempDir scratch;
    Pty pty;
    const tcflag_t before = pty.modes();
    Process optop(command(), pty.options(scratch));
    ASSERT_TRUE(pty.shows("evil\\x1b]0;x\\x07\\x9b 600")) << pty.output();
    EXPECT_NE(pty.modes(), before);
    EXPECT_THAT(pty.output(), Not(HasSubstr("ready")));  // the command's own output waits
    signal == 0 ? pty.type("q") : optop.signal(signal);
    ASSERT_TRUE(pty.shows(kLeaveScreen));
    EXPECT_EQ(optop.wait().status, signal == SIGSEGV ? 128 + signal : 0);
    EXPECT_EQ(pty.modes(), before);
    EXPECT_THAT(pty.output(), Not(testing::AnyOf(HasSubstr("\x1b]0;"), HasSubstr("\x9b"))));
    EXPECT_TRUE(eventually([&] { return !program_runs(); }));
    if (signal == SIGSEGV) continue;
    EXPECT_THAT(pty.output(), HasSubstr("ready"));
    EXPECT_TRUE(is_empty(scratch.path()));
  }
}

TEST_F(Terminal, IsGivenBackWhileSuspendedAndItsLossEndsAll) {
  SKIP_UNLESS_SAMPLING();
  const TempDir scratch;
  Pty pty;
  const tcflag_t before = pty.modes();
  Process optop(command(), pty.options(scratch));
  ASSERT_TRUE(pty.shows("[processes]"));
  optop.signal(SIGTSTP);
  const std::string status = fmt::format("/proc/{}/status", optop.pid());
  ASSERT_TRUE(
      eventually([&] { return read_file(status).find("T (stopped)") != std::string::npos; }));
  EXPECT_EQ(pty.modes(), before);
  optop.signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return pty.output(), pty.modes() != before; }));
  pty.hang_up();
  EXPECT_EQ(optop.wait().status, 0);
  EXPECT_FALSE(program_runs());
}

TEST_F(Terminal, OneThatCannotBeDrawnOnGetsPlainFrames) {
  SKIP_UNLESS_SAMPLING();
  const TempDir scratch;
  Pty pty;
  Process optop(command(), pty.options(scratch, "dumb"));
  ASSERT_TRUE(pty.shows("command\r\n"));
  EXPECT_THAT(pty.output(), Not(HasSubstr("\x1b")));
  optop.signal(SIGINT);
  EXPECT_EQ(optop.wait().status, 0);
}

TEST(Ncurses, OnlyOptopLoadsIt) {
  for (const auto& file : std::filesystem::directory_iterator(tool(""))) {
    const bool loads_it = run({"ldd", file.path()}).out.find("libtinfo") != std::string::npos;
    EXPECT_EQ(loads_it, file.path().filename() == "optop") << file.path();
  }
}

}  // namespace
}  // namespace op::test
