#pragma once

#include <optional>
#include <string>

#include "libop/base/program/options.h"
#include "utils/opcontrol/setting_changes.h"

namespace op {

enum class Action { none, init, start_daemon, start, dump, stop, shutdown, reset, save, deinit };

// What one command line asks for. The order of its words does not matter.
struct Orders {
  Action action = Action::none;
  std::string save_name;
  SettingChanges changes;
  bool status = false;
  bool list_events = false;
  bool verbose = false;
};

// Nothing if it has answered --help or the like. Throws the messages that scripts read.
std::optional<Orders> parse_orders(const Arguments& arguments);

}  // namespace op
