#include "tests/support/command.h"

#include <grp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "libop/base/text.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

constexpr uid_t kNobody = 65534;

UniqueFd memory_file(std::string_view contents = {}) {
  UniqueFd file(memfd_create("stream", MFD_CLOEXEC));
  write_all(file.get(), contents, "a memory file");
  lseek(file.get(), 0, SEEK_SET);
  // Several processes may write it at once.
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string contents_of(const UniqueFd& file) {
  return read_file(fmt::format("/proc/self/fd/{}", file.get()));
}

// Nobody may be unable to reach the build directory, and then gets a copy of the tools.
Words within_reach(Words command) {
  bool is_public = true;
  for (Path step = build_path("bin"); step.has_relative_path(); step = step.parent_path()) {
    using std::filesystem::perms;
    is_public &= (status(step).permissions() & perms::others_exec) != perms::none;
  }
  if (is_public || !command[0].starts_with(tool(""))) return command;
  static const TempDir copy;
  for (const char* part : {"bin", "lib"}) {
    using std::filesystem::copy_options;
    std::filesystem::copy(build_path(part), copy / part,
                          copy_options::recursive | copy_options::skip_existing);
  }
  command[0] = copy.path() / "bin" / base_name(command[0]);
  return command;
}

[[noreturn]] void execute(const Words& command, const RunOptions& options) {
  if (!options.directory.empty() && chdir(options.directory.c_str()) != 0) _exit(126);
  for (const int number : {SIGINT, SIGQUIT, SIGPIPE}) std::signal(number, SIG_DFL);
  if (options.before_exec) options.before_exec();
  if (options.unprivileged) become_nobody();
  for (const std::string& setting : options.environment) putenv(const_cast<char*>(setting.c_str()));
  std::vector<char*> argv;
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  std::perror(argv[0]);
  _exit(127);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Result& result) {
  return stream << "exit " << result.status << "\nstdout:\n"
                << result.out << "stderr:\n"
                << result.err;
}

Process::Process(const Words& command, const RunOptions& options)
    : out_(memory_file()), err_(memory_file()) {
  const UniqueFd in = memory_file(options.input);
  const Words reachable = options.unprivileged ? within_reach(command) : command;
  pid_ = fork();
  if (pid_ < 0) fail_errno("fork");
  setpgid(pid_, 0);
  if (pid_ > 0) return;
  dup2(in.get(), STDIN_FILENO);
  dup2(out_.get(), STDOUT_FILENO);
  dup2(err_.get(), STDERR_FILENO);
  execute(reachable, options);
}

Process::~Process() {
  if (pid_ <= 0) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (pid_ > 0) kill(pid_, number);
}

bool Process::wait_for_output(std::string_view text) const {
  return eventually(
      [&] { return (contents_of(out_) + contents_of(err_)).find(text) != std::string::npos; });
}

Result Process::wait() {
  int status = 0;
  if (pid_ <= 0 || TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0)) < 0) fail_errno("wait");
  pid_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents_of(out_),
          contents_of(err_)};
}

Result run(const Words& command, const RunOptions& options) {
  return Process(command, options).wait();
}

std::string run_ok(const Words& command, const RunOptions& options) {
  Result result = run(command, options);
  if (result.status != 0) {
    fail("{} exited with {}:\n{}{}", command[0], result.status, result.out, result.err);
  }
  return std::move(result.out);
}

bool eventually(const std::function<bool()>& condition) {
  const uint64_t deadline_ns = monotonic_ns() + 60 * kSecondNs;
  while (!condition()) {
    if (monotonic_ns() > deadline_ns) return false;
    usleep(10'000);
  }
  return true;
}

std::string compile(const std::string& source, const std::string& output, const Words& flags,
                    std::string compiler) {
  if (compiler.empty()) compiler = source.ends_with(".cpp") ? "g++" : "gcc";
  Words command = {compiler, "-O2", source_path("tests/workloads") / source, "-o", output};
  command.insert(command.end(), flags.begin(), flags.end());
  run_ok(command);
  return output;
}

void become_nobody() {
  if (geteuid() != 0) return;
  if (setgroups(0, nullptr) != 0 || setgid(kNobody) != 0 || setuid(kNobody) != 0) _exit(126);
  prctl(PR_SET_DUMPABLE, 1);
}

}  // namespace op::test
