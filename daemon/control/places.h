#pragma once

#include "libop/base/files/directory.h"
#include "libop/base/files/files.h"

namespace op {

// Where opcontrol and the daemon keep what is not part of a session.
struct ControlPlaces {
  Path settings;           // holds daemonrc
  Path fallback_daemonrc;  // read when that is absent; may be empty
  // Holds the socket and the locks. It is apart from the settings, which only root can read, and
  // from the session directory, which may be changed or deleted while the daemon runs.
  Path runtime;

  // ~/.oprofile, /etc/oprofile/daemonrc and /run/oprofile, or else $OPROFILE_CONFIG_DIR alone.
  static ControlPlaces of_this_user();

  // Creates the folder if need be.
  Directory open_runtime() const;
};

// A lock on a file in `directory` that only its owner can open, and so hold. It lasts as long as
// the descriptor, which is empty if `wait` is false and another process has the lock.
UniqueFd lock_private_file(const Directory& directory, const std::string& name, bool wait);

}  // namespace op
