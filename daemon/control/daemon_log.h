#pragma once

#include <string>

#include "daemon/record/live_session.h"

namespace op {

// samples/oprofiled.log in the daemon's session directory.
class DaemonLog {
 public:
  explicit DaemonLog(LiveSession& session);

  // Adds a dated line. Lines that cannot be written yet are kept.
  void add(std::string_view line);
  void write_backlog();

 private:
  LiveSession& session_;
  std::string backlog_;
};

}  // namespace op
