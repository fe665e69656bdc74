#pragma once

#include <poll.h>

#include <vector>

#include "daemon/control/places.h"
#include "daemon/control/socket/protocol.h"

namespace op {

// A request from someone who may make it, and the way back to them.
struct Call {
  Request request;
  uid_t user = 0;
  UniqueFd connection;

  // Never blocks; a caller who has gone or does not read is no error.
  void answer(const Reply& reply) const;
};

// The daemon's end of the socket. Every user can connect, so nothing here waits for a client, and
// the number of open connections is bounded. One thread owns it.
class ControlServer {
 public:
  static constexpr size_t kMaxConnections = 64;

  // Throws if another daemon has this runtime directory.
  explicit ControlServer(const ControlPlaces& places);
  ControlServer(const ControlServer&) = delete;
  ControlServer& operator=(const ControlServer&) = delete;
  ~ControlServer();

  // One of these is ready when take_calls() has something to do.
  std::vector<pollfd> descriptors() const;
  // The requests that have come. Malformed and forbidden ones are answered here.
  std::vector<Call> take_calls();

  // False once the socket has been deleted or replaced.
  bool is_reachable() const;

  // Removes what a killed daemon left behind; false if there is nothing, or a daemon is alive.
  static bool remove_stale_socket(const ControlPlaces& places);

 private:
  void accept_some();
  static void read_request(Call& connection, std::vector<Call>& calls);

  Directory directory_;
  UniqueFd lock_;
  UniqueFd listener_;
  ino_t socket_inode_ = 0;
  std::vector<Call> silent_;  // connected, with no request yet; oldest first
};

}  // namespace op
