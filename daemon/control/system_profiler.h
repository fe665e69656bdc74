#pragma once

#include <span>
#include <string>

#include "daemon/control/daemon_log.h"
#include "daemon/control/socket/protocol.h"
#include "daemon/record/recording.h"

namespace op {

// The recorder on every CPU, joined to the daemon's session: what each request does. Operations
// return when they are done, or throw. One thread owns it.
class SystemProfiler {
 public:
  struct Logging {
    Notify notice;  // hears what deserves the attention of whoever started the daemon
    Notify echo;    // hears the other lines of the log; may be empty
    bool verbose = false;
  };

  // Sampling is off at first. `command` is the daemon's own, for the session's description.
  SystemProfiler(DaemonSettings settings, std::vector<std::string> command, Logging logging);

  // Records until a descriptor is ready (true) or the deadline has passed.
  bool poll(std::span<pollfd> descriptors, uint64_t deadline_ns);
  // Call it every second or so. It brings back a deleted session, and logs what has changed.
  void maintain();

  DaemonStatus status() const;
  void start();
  void stop();
  // Without `thorough`, JIT names that are slow to read wait for their turn.
  void dump(bool thorough);
  void reset();
  // Gives a notice, or nothing.
  std::string save(const std::string& name);
  // Stops, and marks the run as finished.
  void finish();

  void log(std::string_view line);
  void log_if_verbose(std::string_view line);

 private:
  void warn(std::string_view line);
  void restore_session();
  void flush_everything(std::optional<JitNamer::Moment> naming);

  DaemonSettings settings_;
  Logging logging_;
  std::string problem_;
  LiveSession session_;
  DaemonLog log_;
  Recording recording_;
  Recorder& recorder_ = recording_.recorder();
};

}  // namespace op
