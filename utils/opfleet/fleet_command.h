#pragma once

#include <optional>

#include "libpp/fleet/pull/puller.h"
#include "libpp/fleet/push/follower.h"
#include "libpp/fleet/store/setup.h"
#include "utils/opfleet/http_server.h"

namespace op::fleet {

// What opfleet's command line and environment ask for.
struct Command {
  std::string verb;
  Arguments operands;  // for report and diff, with the options of that tool
  Connection connection;
  std::string database = "oprofile";

  SetupRequest setup;
  std::string session_dir;
  Origin origin;
  std::vector<std::string> image_paths;
  bool follow = false;
  std::optional<uint32_t> interval_s;
  uint32_t bucket_s = 0;
};

// Nothing if --help, --usage or --version was answered instead.
std::optional<Command> parse_fleet_command(const Arguments& arguments);

// "1m", "10m", "1h" or "1d".
std::string bucket_name(uint32_t bucket_s);

}  // namespace op::fleet
