#include "daemon/control/socket/server.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "libop/base/error.h"

namespace op {
namespace {

constexpr char kDaemonLockName[] = "daemon.lock";

ino_t socket_inode_in(const Directory& directory) {
  struct stat status {};
  return fstatat(directory.fd(), kSocketName, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_ino
                                                                                 : 0;
}

// The user with the most connections loses the oldest, so that a flood displaces only itself.
void evict_one(std::vector<Call>& connections) {
  const auto held_by = [&](uid_t user) {
    return std::count_if(connections.begin(), connections.end(),
                         [&](const Call& other) { return other.user == user; });
  };
  connections.erase(std::max_element(
      connections.begin(), connections.end(),
      [&](const Call& a, const Call& b) { return held_by(a.user) < held_by(b.user); }));
}

}  // namespace

void Call::answer(const Reply& reply) const {
  const std::string message = encode(reply);
  send(connection.get(), message.data(), message.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

ControlServer::ControlServer(const ControlPlaces& places)
    : directory_(places.open_runtime()),
      lock_(lock_private_file(directory_, kDaemonLockName, /*wait=*/false)) {
  if (!lock_) fail("a daemon is already running; `opcontrol --shutdown` ends it");
  listener_.reset(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  unlinkat(directory_.fd(), kSocketName, 0);
  const sockaddr_un address = socket_address(directory_.fd());
  // Not a chmod afterwards, which would follow a link.
  const mode_t mask = umask(0111);
  const int bound =
      bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address));
  umask(mask);
  if (bound != 0 || listen(listener_.get(), kMaxConnections) != 0) {
    fail_errno("listen at", directory_.path_of(kSocketName));
  }
  socket_inode_ = socket_inode_in(directory_);
}

ControlServer::~ControlServer() {
  if (is_reachable()) unlinkat(directory_.fd(), kSocketName, 0);
}

bool ControlServer::is_reachable() const {
  return socket_inode_in(directory_) == socket_inode_;
}

bool ControlServer::remove_stale_socket(const ControlPlaces& places) {
  const Directory directory = places.open_runtime();
  if (!directory.has(kSocketName)) return false;
  const UniqueFd lock = lock_private_file(directory, kDaemonLockName, /*wait=*/false);
  return lock && unlinkat(directory.fd(), kSocketName, 0) == 0;
}

std::vector<pollfd> ControlServer::descriptors() const {
  std::vector<pollfd> watched = {{listener_.get(), POLLIN, 0}};
  for (const Call& call : silent_) watched.push_back({call.connection.get(), POLLIN, 0});
  return watched;
}

std::vector<Call> ControlServer::take_calls() {
  accept_some();
  std::vector<Call> calls;
  for (Call& call : silent_) read_request(call, calls);
  std::erase_if(silent_, [](const Call& call) { return !call.connection; });
  while (silent_.size() > kMaxConnections) evict_one(silent_);
  return calls;
}

// Only some, so that an endless stream of connections cannot keep the loop here.
void ControlServer::accept_some() {
  for (int accepted = 0; accepted < 16; ++accepted) {
    UniqueFd connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!connection) return;
    ucred peer{};
    socklen_t size = sizeof(peer);
    if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) continue;
    silent_.push_back({.user = peer.uid, .connection = std::move(connection)});
  }
}

// Takes the descriptor out of `connection`, unless it is still silent.
void ControlServer::read_request(Call& connection, std::vector<Call>& calls) {
  std::array<char, kMaxRequestBytes + 1> buffer;
  const ssize_t size = recv(connection.connection.get(), buffer.data(), buffer.size(), 0);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  Call call = std::move(connection);
  if (size <= 0) return;

  const std::optional<Request> request = decode_request({buffer.data(), static_cast<size_t>(size)});
  if (!request) {
    call.answer({Reply::Outcome::error, "the daemon does not know this request"});
  } else if (is_privileged(request->command) && call.user != 0) {
    call.answer({Reply::Outcome::error, "only root may ask the daemon for that"});
  } else {
    call.request = *request;
    calls.push_back(std::move(call));
  }
}

}  // namespace op
