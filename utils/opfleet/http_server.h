#pragma once

#include <memory>
#include <string>

#include "libpp/fleet/store/server.h"

namespace op::fleet {

struct Connection {
  std::string url;
  std::string user;  // empty: the server's default
  std::string password;
  std::string ca_file;  // empty: the system's authorities
  uint32_t timeout_s = 120;
};

// Throws for a URL that is not plain http or https. It connects only when it is used.
std::unique_ptr<Server> open_http_server(Connection connection);

}  // namespace op::fleet
