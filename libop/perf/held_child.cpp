#include "libop/perf/held_child.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "libop/base/error.h"

namespace op {
namespace {

bool is_runnable(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return false;
  errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
  return S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0;
}

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (!is_runnable(name)) fail_errno("run", name);
    return name;
  }
  const char* variable = std::getenv("PATH");
  const std::string path = std::string(variable != nullptr ? variable : "/usr/bin:/bin") + ':';
  for (size_t start = 0, end = 0; start < path.size(); start = end + 1) {
    end = path.find(':', start);
    std::string candidate = (end == start ? "." : path.substr(start, end - start)) + '/' + name;
    if (is_runnable(candidate)) return candidate;
  }
  fail("cannot run {}: command not found{}", name,
       is_runnable(name) ? ". For the one in this directory, write ./" + name : "");
}

// Comes before the variables, each of which ends in a zero.
struct EnvironmentSize {
  size_t variables = 0;
  size_t bytes = 0;
};

bool receive_whole(int channel, void* place, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t got =
        TEMP_FAILURE_RETRY(read(channel, static_cast<char*>(place) + done, bytes - done));
    if (got <= 0) return false;
    done += static_cast<size_t>(got);
  }
  return true;
}

// Null if the parent has gone. A child of a process with threads must not use malloc.
char** receive_environment(int channel) {
  EnvironmentSize size;
  if (!receive_whole(channel, &size, sizeof(size))) return nullptr;
  void* memory = mmap(nullptr, (size.variables + 1) * sizeof(char*) + size.bytes,
                      PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  auto** variables = static_cast<char**>(memory);
  auto* text = reinterpret_cast<char*>(variables + size.variables + 1);
  if (!receive_whole(channel, text, size.bytes)) return nullptr;
  for (size_t index = 0; index < size.variables; ++index, text += std::strlen(text) + 1) {
    variables[index] = text;
  }
  return variables;
}

// The parent sends the environment to let it go. A failed exec sends errno back.
[[noreturn]] void wait_and_exec(int channel, const char* program, char* const* arguments) {
  if (char** variables = receive_environment(channel)) {
    execvpe(program, arguments, variables);
    const int error = errno;
    send(channel, &error, sizeof(error), MSG_NOSIGNAL);
  }
  _exit(127);
}

}  // namespace

HeldChild::HeldChild(const std::vector<std::string>& command, const std::function<void()>& prepare)
    : program_(find_program(command.at(0))) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_errno("start", program_);
  }
  channel_.reset(ends[0]);
  const UniqueFd child_end(ends[1]);
  pid_ = fork();
  if (pid_ < 0) fail_errno("start", program_);
  if (pid_ == 0) {
    channel_.reset();
    if (prepare) prepare();
    wait_and_exec(child_end.get(), program_.c_str(), arguments.data());
  }
  // If our own parent left it ignored, the kernel would discard the child's status.
  std::signal(SIGCHLD, SIG_DFL);
}

HeldChild::~HeldChild() {
  signal(SIGKILL);
  reap(0);
}

void HeldChild::release(const Environment& environment) {
  std::string message(sizeof(EnvironmentSize), '\0');
  for (const std::string& entry : environment.entries()) message.append(entry).push_back('\0');
  const EnvironmentSize sizes{environment.entries().size(), message.size() - sizeof(sizes)};
  std::memcpy(message.data(), &sizes, sizeof(sizes));
  for (std::string_view left = message; !left.empty();) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(channel_.get(), left.data(), left.size(), MSG_NOSIGNAL));
    if (sent < 0) fail_errno("start", program_);
    left.remove_prefix(static_cast<size_t>(sent));
  }
  int error = 0;
  const ssize_t size = TEMP_FAILURE_RETRY(read(channel_.get(), &error, sizeof(error)));
  channel_.reset();
  if (size != sizeof(error)) return;
  if (error == ENOENT)
    fail("cannot run {}: its interpreter or dynamic loader is missing", program_);
  errno = error;
  fail_errno("run", program_);
}

void HeldChild::signal(int number) const {
  if (!ending_) kill(pid_, number);
}

std::optional<Ending> HeldChild::try_wait() {
  return reap(WNOHANG);
}

Ending HeldChild::wait() {
  return reap(0).value_or(Ending{});
}

std::optional<Ending> HeldChild::reap(int flags) {
  // While another of our threads traces the child, its stops are reported here too.
  siginfo_t next{};
  if (!ending_ && flags == WNOHANG &&
      waitid(P_PID, pid_, &next, WEXITED | WNOHANG | WNOWAIT) == 0 &&
      (next.si_pid == 0 || next.si_code == CLD_TRAPPED)) {
    return std::nullopt;
  }
  int status = 0;
  if (!ending_ && TEMP_FAILURE_RETRY(waitpid(pid_, &status, flags)) != 0) {
    ending_ = WIFSIGNALED(status) ? Ending{0, WTERMSIG(status)} : Ending{WEXITSTATUS(status), 0};
  }
  return ending_;
}

}  // namespace op
