#pragma once

#include <csignal>
#include <memory>

#include "daemon/sources/calls/probe_group.h"
#include "daemon/sources/calls/probes/probe_rings.h"

// The CPU's execute breakpoints, which need no privilege and change no code.
namespace op {

// How many one thread can have. 0 if this user can have none.
size_t count_breakpoints();

// Null if the thread has ended. Throws if it cannot have them all.
std::shared_ptr<ProbeGroup> set_breakpoints(pid_t pid, pid_t tid, const Placement& placement,
                                            const ProbeRings& rings);

// Programs ignore it unless they ask for it, so it does no harm if its tracer has been killed.
inline constexpr int kTripwireSignal = SIGURG;

// A breakpoint that sends its thread kTripwireSignal, at which a traced thread stops.
class Tripwire {
 public:
  Tripwire() = default;
  Tripwire(pid_t tid, RuntimeAddress address);

  bool is_set() const { return static_cast<bool>(event_); }
  uint64_t crossings() const;
  static bool has_sent(const siginfo_t& signal);

 private:
  UniqueFd event_;
};

}  // namespace op
