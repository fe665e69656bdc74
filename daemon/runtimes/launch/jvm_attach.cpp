#include "daemon/runtimes/launch/jvm_attach.h"

#include <absl/strings/match.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "daemon/runtimes/launch/jit_flags.h"
#include "daemon/sources/proc/task_stat.h"
#include "libop/base/clock.h"
#include "libop/base/program/installed.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

constexpr int kPatienceSeconds = 20;

std::string proc_text(pid_t process, std::string_view file) {
  return try_read_file(fmt::format("/proc/{}/{}", process, file)).value_or("");
}

bool is_socket(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode);
}

bool has_thread(pid_t process, std::string_view name) {
  return std::ranges::any_of(list_threads(process), [&](pid_t thread) {
    return proc_text(process, fmt::format("task/{}/comm", thread)).starts_with(name);
  });
}

// From the counters that a virtual machine shares with jstat, unless it has -XX:-UsePerfData. The
// first character of this one's value says whether attaching is allowed.
std::optional<bool> publishes_attach_support(pid_t process) {
  constexpr std::string_view kCounter = "sun.rt.jvmCapabilities";
  constexpr size_t kLargestCounterFile = 4 << 20;
  for (const std::string& line : split(proc_text(process, "maps"), '\n')) {
    if (!absl::StrContains(line, "/hsperfdata_")) continue;
    const Path file = fmt::format("/proc/{}/root{}", process, line.substr(line.find('/')));
    const std::string counters = try_read_file(file, kLargestCounterFile).value_or("");
    const size_t name = counters.find(kCounter);
    if (name == std::string::npos) continue;
    const size_t value = counters.find_first_not_of('\0', name + kCounter.size());
    if (value != std::string::npos) return counters[value] == '1';
  }
  return std::nullopt;
}

// Flags can also come from files, or from a program that embeds the virtual machine.
bool has_plain_flags(pid_t process) {
  const std::string command = proc_text(process, "cmdline");
  std::string flags = command;
  for (const std::string& variable : split(proc_text(process, "environ"), '\0')) {
    if (absl::StrContains(variable.substr(0, variable.find('=')), "JAVA")) flags += variable;
  }
  std::error_code error;
  const Path program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process), error);
  return program.filename() == "java" &&
         std::ranges::none_of(std::array{"+DisableAttachMechanism", "@", "-XX:Flags",
                                         "VMOptionsFile", "ReadVMOptions"},
                              [&](const char* part) { return absl::StrContains(flags, part); });
}

// SIGQUIT starts the listener. Otherwise it kills the process, or has it print its threads.
const char* why_not_to_signal(pid_t process) {
  const uint64_t caught = parse_number(status_field(process, "SigCgt"), 16).value_or(0);
  if (!publishes_attach_support(process).value_or(has_plain_flags(process))) {
    return "it has -XX:+DisableAttachMechanism, or nothing shows that it has not";
  }
  if ((caught >> (SIGQUIT - 1) & 1) == 0 || !has_thread(process, "Signal Dispatch")) {
    return "it has -Xrs, or is still starting";
  }
  // Only Java's own launchers load this library.
  if (!absl::StrContains(proc_text(process, "maps"), "/libjli.so")) {
    return "it is a program that embeds Java, and SIGQUIT may mean something else to it";
  }
  if (has_thread(process, "Attach Listener")) return "its socket in /tmp has been deleted";
  return nullptr;
}

}  // namespace

bool is_jvm(pid_t process) {
  const std::string maps = proc_text(process, "maps");
  return absl::StrContains(maps, "/libjvm.so") && !absl::StrContains(maps, "/libj9vm");
}

bool writes_jit_dump(pid_t process) {
  return absl::StrContains(proc_text(process, "maps"), ".dump\n");
}

JvmAttachment::JvmAttachment(pid_t process, const Notify& notify)
    : process_(process),
      inner_pid_(inner_id_of(process)),
      socket_(fmt::format("/proc/{}/root/tmp/.java_pid{}", process, inner_pid_)) {
  if (status_field(process, "State").find_first_of("Tt") == 0) fail("it is stopped");
  if (!is_socket(socket_)) start_listener();
  // In a container, another file may have our agent's path.
  std::error_code error;
  agent_ = find_own_file(kJavaAgent).value_or("");
  if (!agent_.empty() &&
      std::filesystem::equivalent(agent_, fmt::format("/proc/{}/root{}", process, agent_), error) &&
      load_agent("start")) {
    return;
  }
  agent_.clear();
  if (!write_perf_map())
    fail("it cannot load {}, and only Java 17 and later write perf maps", kJavaAgent);
  notify(fmt::format("Java process {} cannot load {}, so its methods get names but no lines",
                     process, kJavaAgent));
}

JvmAttachment::~JvmAttachment() {
  try {
    agent_.empty() ? write_perf_map() : load_agent("stop");
  } catch (const Error&) {
    // It has ended.
  }
}

void JvmAttachment::start_listener() const {
  if (const char* reason = why_not_to_signal(process_)) fail("{}", reason);
  const std::string trigger = fmt::format("/proc/{}/root/tmp/.attach_pid{}", process_, inner_pid_);
  unlink(trigger.c_str());
  const UniqueFd file(open(trigger.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  // It believes only a file of its own user.
  const std::vector<std::string> users = split(status_field(process_, "Uid"), '\t');
  const auto user = parse_number<uid_t>(users.size() > 1 ? users[1] : "");
  if (!file || !user || fchown(file.get(), *user, -1) != 0 || kill(process_, SIGQUIT) != 0) {
    const int reason = errno;
    unlink(trigger.c_str());
    errno = reason;
    fail_errno("ask it to listen");
  }
  const uint64_t deadline_ns = monotonic_ns() + kPatienceSeconds * kSecondNs;
  while (!is_socket(socket_)) {
    // The trigger stays, for the signal that is still pending.
    if (monotonic_ns() > deadline_ns || !is_running(process_)) fail("it does not answer");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  unlink(trigger.c_str());
}

// Java 8 answers with the agent's result, and later ones put words before it.
bool JvmAttachment::load_agent(const std::string& options) const {
  const std::vector<std::string> lines = split(ask({"load", agent_, "true", options}), '\n');
  return lines.size() >= 2 && lines[0] == "0" && (lines[1] == "0" || lines[1] == "return code: 0");
}

bool JvmAttachment::write_perf_map() const {
  return ask({"jcmd", "Compiler.perfmap", "", ""}).starts_with("0\n");
}

// A request is the protocol's version, a command and three arguments, each ended by a zero byte.
std::string JvmAttachment::ask(const std::vector<std::string>& words) const {
  const UniqueFd channel(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{kPatienceSeconds, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(channel.get(), SOL_SOCKET, option, &patience, sizeof(patience));
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_.copy(address.sun_path, sizeof(address.sun_path) - 1);
  if (connect(channel.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0) {
    fail_errno("connect to", socket_);
  }
  ucred peer{};
  socklen_t size = sizeof(peer);
  getsockopt(channel.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  if (process_of(peer.pid) != process_) fail("another process listens at {}", socket_);

  std::string request("1\0", 2);
  for (const std::string& word : words) request.append(word).push_back('\0');
  constexpr size_t kLongestReply = 1 << 16;
  std::optional<std::string> reply;
  if (send(channel.get(), request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request)) {
    reply = read_all(channel.get(), kLongestReply);
  }
  if (!reply) fail("it does not answer");
  return *reply;
}

}  // namespace op
