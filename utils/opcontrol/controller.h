#pragma once

#include <optional>

#include "daemon/control/settings/settings_store.h"
#include "daemon/control/socket/client.h"
#include "utils/opcontrol/command_line.h"

namespace op {

// Carries out one command line. Each step returns only when it is done.
class Controller {
 public:
  Controller(const ControlPlaces& places, Orders orders);

  void run();

 private:
  void show_status() const;
  void dump() const;
  void change_settings() const;
  void act() const;
  void init() const;
  void start_daemon() const;
  void stop() const;
  void shut_down() const;
  void reset_or_save(const Request& request) const;
  // Throws if the daemon has gone meanwhile.
  std::string tell(const Request& request) const;

  ControlPlaces places_;
  Orders orders_;
  ControlClient client_;
  SettingsStore store_;
  std::optional<DaemonStatus> daemon_;  // as it was before the action
  bool was_stale_ = false;
};

}  // namespace op
