#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include <optional>
#include <string>
#include <string_view>

#include "daemon/control/settings/settings.h"

namespace op {

// A connection carries one request and, once that has been carried out, one reply. Each is one
// SOCK_SEQPACKET message of text, so neither side ever waits for the rest of one.

inline constexpr char kSocketName[] = "socket";
inline constexpr size_t kMaxRequestBytes = 4096;

enum class Command { status, dump, start, stop, reset, save, shutdown };

// Whether only root may ask for it.
bool is_privileged(Command command);

// "WORD" or "WORD ARGUMENT"
struct Request {
  Command command = Command::status;
  std::string argument;

  bool operator==(const Request&) const = default;
};
std::string encode(const Request& request);
std::optional<Request> decode_request(std::string_view message);

// "ok", "error" or "verbatim", a newline, and the text
struct Reply {
  enum class Outcome { ok, error, verbatim };  // the last is an error with a fixed message
  Outcome outcome = Outcome::ok;
  std::string text;

  bool operator==(const Reply&) const = default;
};
std::string encode(const Reply& reply);
std::optional<Reply> decode_reply(std::string_view message);

// The text of the reply to `status`: three lines, then a daemonrc.
struct DaemonStatus {
  pid_t pid = 0;
  bool sampling = false;
  std::string problem;  // why samples are not reaching the disk; one line, normally empty
  DaemonSettings settings;

  bool operator==(const DaemonStatus&) const = default;
};
std::string encode(const DaemonStatus& status);
DaemonStatus decode_status(std::string_view text);  // throws

// The socket in an open directory. It goes through /proc, as sun_path holds only 107 bytes.
sockaddr_un socket_address(int directory_fd);

}  // namespace op
