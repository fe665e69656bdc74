#include "utils/optop/own_recorder.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "libop/base/program/installed.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"

namespace op {
namespace {

constexpr int kCannotRun = 127;

Path temporary_pattern() {
  return std::filesystem::temp_directory_path() / "optop-XXXXXX";
}

// Only its owner can enter it.
Path make_temporary_directory() {
  std::string path = temporary_pattern();
  if (mkdtemp(path.data()) == nullptr) fail_errno("make", path);
  return path;
}

UniqueFd make_nameless_file() {
  std::string path = temporary_pattern();
  UniqueFd file(mkostemp(path.data(), O_CLOEXEC | O_APPEND));
  if (!file) fail_errno("make", path);
  unlink(path.c_str());
  return file;
}

Arguments operf_command(const TopRequest& request, const Path& session_dir) {
  constexpr double kLongestFlushSeconds = 10;
  const double seconds = static_cast<double>(request.interval_ns) / kSecondNs;
  Arguments words = {own_tool_path("operf"), "--session-dir=" + session_dir.native(),
                     fmt::format("--flush-interval={}", std::min(seconds, kLongestFlushSeconds))};
  // Compaction then keeps apart the processes that have ended.
  if (request.session_dir.empty()) words.emplace_back("--separate-thread");
  words.insert(words.end(), request.recorder_options.begin(), request.recorder_options.end());
  if (!request.command.empty()) words.emplace_back("--");
  words.insert(words.end(), request.command.begin(), request.command.end());
  return words;
}

}  // namespace

OwnRecorder::OwnRecorder(const TopRequest& request, bool holds_output, const sigset_t& signal_mask)
    : is_temporary_(request.session_dir.empty()),
      held_output_(holds_output ? make_nameless_file() : UniqueFd()) {
  session_dir_ = is_temporary_ ? make_temporary_directory() : Path(request.session_dir);
  const Arguments command = operf_command(request, session_dir_);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ == 0) become_operf(command, !request.command.empty(), parent, signal_mask);
  if (pid_ > 0) return;
  const int error = errno;
  clean_up();
  fail("cannot start operf: {}", std::strerror(error));
}

void OwnRecorder::become_operf(const Arguments& command, bool has_command, pid_t parent,
                               const sigset_t& signal_mask) const {
  // In a session of its own, the command can neither take our keys nor draw on our screen.
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) _exit(kCannotRun);
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (isatty(STDIN_FILENO) != 0) dup2(nothing, STDIN_FILENO);
  if (!has_command) dup2(nothing, STDOUT_FILENO);  // operf would say how to stop it
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (held_output_ && isatty(stream) != 0) dup2(held_output_.get(), stream);
  }
  sigprocmask(SIG_SETMASK, &signal_mask, nullptr);
  std::vector<char*> argv;
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  execv(argv[0], argv.data());
  print_notice(fmt::format("optop error: cannot run {}: {}", argv[0], std::strerror(errno)));
  _exit(kCannotRun);
}

OwnRecorder::~OwnRecorder() {
  finish();
  clean_up();
}

void OwnRecorder::clean_up() const {
  std::error_code ignored;
  if (is_temporary_) std::filesystem::remove_all(session_dir_, ignored);
}

std::string OwnRecorder::held_notice() const {
  constexpr size_t kOpeningBytes = 4096;
  std::string notice;
  for (const std::string& line : split(read_at(held_output_.get(), 0, kOpeningBytes), '\n')) {
    if (line == "operf: Profiler started") break;
    if (line.starts_with("operf: ")) notice = line;
  }
  return printable(notice);
}

std::optional<int> OwnRecorder::status() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) != 0) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_;
}

int OwnRecorder::finish() {
  constexpr uint64_t kGraceNs = 3 * kSecondNs;
  constexpr useconds_t kPauseUs = 5000;
  // At a second request, operf kills a command that has not heeded the first.
  for (uint64_t again_ns = 0; !status(); usleep(kPauseUs)) {
    if (monotonic_ns() < again_ns) continue;
    if (kill(-pid_, SIGTERM) != 0) kill(pid_, SIGTERM);
    again_ns = monotonic_ns() + kGraceNs;
  }
  constexpr size_t kPieceBytes = 64 << 10;
  const UniqueFd held = std::move(held_output_);
  const off_t size = held ? lseek(held.get(), 0, SEEK_END) : 0;
  for (off_t offset = 0; offset < size; offset += kPieceBytes) {
    const std::string piece = read_at(held.get(), offset, kPieceBytes);
    if (std::fwrite(piece.data(), 1, piece.size(), stdout) != piece.size()) break;
  }
  std::fflush(stdout);
  return *status_;
}

}  // namespace op
