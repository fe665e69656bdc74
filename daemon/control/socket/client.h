#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "daemon/control/socket/protocol.h"
#include "libop/base/files/files.h"

namespace op {

class ControlClient {
 public:
  // A daemon that stays halted for `patience` is given up on. A busy one is waited for.
  explicit ControlClient(Path runtime_directory,
                         std::chrono::milliseconds patience = std::chrono::seconds(1))
      : runtime_(std::move(runtime_directory)), patience_(patience) {}

  // Returns once the daemon has done it, with the text of its reply; nothing if there is no
  // daemon. Throws the daemon's reason if it could not, or why it does not answer.
  std::optional<std::string> ask(const Request& request) const;

  std::optional<DaemonStatus> status() const;

 private:
  struct Connection {
    UniqueFd socket;  // empty if there is no daemon
    pid_t daemon = 0;
  };

  Connection connect_to_daemon() const;
  void wait_for_reply(const Connection& connection, Command command) const;

  Path runtime_;
  std::chrono::milliseconds patience_;
};

}  // namespace op
