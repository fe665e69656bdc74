#include "daemon/control/socket/client.h"

#include <poll.h>
#include <sys/socket.h>

#include "daemon/control/halted_process.h"
#include "libop/base/error.h"
#include "libop/base/program/program.h"

namespace op {
namespace {

// In multiples of the patience.
constexpr int kLongWait = 5;

// Empty if the daemon has gone.
std::string receive_reply(int connection) {
  ssize_t size = TEMP_FAILURE_RETRY(recv(connection, nullptr, 0, MSG_PEEK | MSG_TRUNC));
  if (size <= 0) return {};
  std::string message(static_cast<size_t>(size), '\0');
  size = TEMP_FAILURE_RETRY(recv(connection, message.data(), message.size(), 0));
  return size > 0 ? message : std::string();
}

}  // namespace

ControlClient::Connection ControlClient::connect_to_daemon() const {
  const std::string name = runtime_ / kSocketName;
  const UniqueFd directory(open(runtime_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory && errno == ENOENT) return {};
  if (!directory) fail_errno("reach the daemon at", name);

  UniqueFd connection(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  // connect() waits while the daemon's queue is full, as it is after many calls to a halted one.
  const auto wait_ms = kLongWait * patience_.count();
  const timeval limit{wait_ms / 1000, wait_ms % 1000 * 1000};
  setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
  const sockaddr_un address = socket_address(directory.get());
  if (TEMP_FAILURE_RETRY(connect(connection.get(), reinterpret_cast<const sockaddr*>(&address),
                                 sizeof(address))) != 0) {
    if (errno == ENOENT || errno == ECONNREFUSED) return {};
    if (errno == EAGAIN) {
      fail(
          "the daemon does not answer, and its queue of requests is full; see whether oprofiled is "
          "stopped");
    }
    fail_errno("reach the daemon at", name);
  }
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      (peer.uid != 0 && peer.uid != geteuid())) {
    fail("{} is another user's socket, not the daemon's", name);
  }
  return {std::move(connection), peer.pid};
}

// No time limit would do, since a dump to a slow disk may take minutes.
void ControlClient::wait_for_reply(const Connection& connection, Command command) const {
  pollfd reply{connection.socket.get(), POLLIN, 0};
  std::optional<Halt> before;
  for (int waits = 1; TEMP_FAILURE_RETRY(poll(&reply, 1, static_cast<int>(patience_.count()))) == 0;
       ++waits) {
    const std::optional<Halt> halt = halt_of(connection.daemon);
    if (halt && halt == before) {
      fail(
          "the daemon does not answer: pid {} {}.{}", connection.daemon, halt->reason,
          is_privileged(command) ? " It may still carry out this request when it runs again." : "");
    }
    before = halt;
    if (waits == kLongWait) {
      print_notice("The daemon does not answer yet. It may be writing samples; still waiting.");
    }
  }
}

std::optional<std::string> ControlClient::ask(const Request& request) const {
  const std::string message = encode(request);
  // A daemon that is exiting hangs up on those who wait; the next attempt finds none.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Connection connection = connect_to_daemon();
    const int socket = connection.socket.get();
    if (!connection.socket) return std::nullopt;
    if (send(socket, message.data(), message.size(), MSG_NOSIGNAL) < 0) continue;
    wait_for_reply(connection, request.command);
    const std::optional<Reply> reply = decode_reply(receive_reply(socket));
    if (!reply) continue;
    if (reply->outcome == Reply::Outcome::ok) return reply->text;
    if (reply->outcome == Reply::Outcome::verbatim) throw Error(reply->text).verbatim();
    throw Error(reply->text);
  }
  fail("the daemon hangs up without an answer; see its log, samples/oprofiled.log");
}

std::optional<DaemonStatus> ControlClient::status() const {
  const std::optional<std::string> text = ask({Command::status});
  if (!text) return std::nullopt;
  return decode_status(*text);
}

}  // namespace op
