#include "daemon/control/socket/protocol.h"

#include <absl/strings/str_split.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "libop/base/error.h"
#include "libop/base/text.h"

namespace op {
namespace {

// In the order of their enumerations.
constexpr std::array<std::string_view, 7> kCommandWords = {"status", "dump", "start",   "stop",
                                                           "reset",  "save", "shutdown"};
constexpr std::array<std::string_view, 3> kOutcomeWords = {"ok", "error", "verbatim"};

// A message that is one of `words`, then perhaps `separator` and any text.
template <typename Message, typename Kind, size_t N>
std::optional<Message> decode_tagged(std::string_view message, char separator,
                                     const std::array<std::string_view, N>& words) {
  const std::string_view word = message.substr(0, message.find(separator));
  const auto found = std::find(words.begin(), words.end(), word);
  if (found == words.end()) return std::nullopt;
  message.remove_prefix(std::min(word.size() + 1, message.size()));
  return Message{static_cast<Kind>(found - words.begin()), std::string(message)};
}

}  // namespace

bool is_privileged(Command command) {
  return command != Command::status && command != Command::dump;
}

std::string encode(const Request& request) {
  const std::string word(kCommandWords[static_cast<size_t>(request.command)]);
  return request.argument.empty() ? word : word + " " + request.argument;
}

std::optional<Request> decode_request(std::string_view message) {
  if (message.size() > kMaxRequestBytes || message.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  return decode_tagged<Request, Command>(message, ' ', kCommandWords);
}

std::string encode(const Reply& reply) {
  return fmt::format("{}\n{}", kOutcomeWords[static_cast<size_t>(reply.outcome)], reply.text);
}

std::optional<Reply> decode_reply(std::string_view message) {
  return decode_tagged<Reply, Reply::Outcome>(message, '\n', kOutcomeWords);
}

std::string encode(const DaemonStatus& status) {
  return fmt::format("{}\n{}\n{}\n{}", status.pid, status.sampling ? "running" : "paused",
                     printable(status.problem), format_daemonrc(status.settings));
}

DaemonStatus decode_status(std::string_view text) {
  const std::vector<std::string> parts =
      absl::StrSplit(std::string(text), absl::MaxSplits('\n', 3));
  const std::optional<pid_t> pid = parts.size() == 4 ? parse_number<pid_t>(parts[0]) : std::nullopt;
  if (!pid) fail("the daemon's status makes no sense; is it from another release?");
  return {*pid, parts[1] == "running", parts[2], parse_daemonrc(parts[3])};
}

sockaddr_un socket_address(int directory_fd) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format("/proc/self/fd/{}/{}", directory_fd, kSocketName)
      .copy(address.sun_path, sizeof(address.sun_path) - 1);
  return address;
}

}  // namespace op
