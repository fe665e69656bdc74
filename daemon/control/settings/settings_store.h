#pragma once

#include "daemon/control/places.h"
#include "daemon/control/settings/settings.h"

namespace op {

// The saved settings. While a daemon runs, daemonrc stays as that daemon read it, and changes
// gather in daemonrc_new.
class SettingsStore {
 public:
  explicit SettingsStore(const ControlPlaces& places);

  // What the next daemon will run with.
  DaemonSettings load() const;
  void save(const DaemonSettings& settings, bool daemon_is_running) const;

  bool has_pending_changes() const;
  // Call it only when no other daemon is running.
  void adopt_pending_changes() const;

 private:
  Path current_;
  Path pending_;
  Path fallback_;
};

}  // namespace op
