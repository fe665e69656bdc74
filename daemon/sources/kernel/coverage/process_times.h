#pragma once

#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

#include "daemon/sources/proc/task_stat.h"
#include "daemon/sources/recorder_settings.h"

// What the kernel's own accounts say of a target's CPU time.
namespace op {

// The share of a target's CPU time that it has spent in the kernel since this was made. It includes
// the children that it has waited for, and for a command those that still run.
class KernelShare {
 public:
  explicit KernelShare(const RecorderSettings& settings);

  // Once a process that is not our child has gone, this stays as it was.
  double update();

 private:
  std::optional<CpuTime> read() const;

  const RecorderSettings& settings_;
  CpuTime start_;
  double share_ = 0;
};

// The CPU time that the scheduler has charged to a target since this was made. Unlike any event's
// count, it includes the whole of each exit. It never includes time from before, but may leave out
// that of children, and a command's counts only once the command has been waited for.
class ChargedTime {
 public:
  explicit ChargedTime(const RecorderSettings& settings);

  // Nothing once a process that is not our child has gone.
  std::optional<uint64_t> since_start_ns() const;

 private:
  std::optional<uint64_t> read() const;

  const RecorderSettings& settings_;
  bool counts_children_ = false;
  std::optional<uint64_t> start_ns_;
};

// The descendants that some processes had when we attached, which no event follows.
class EarlierChildren {
 public:
  explicit EarlierChildren(const std::vector<pid_t>& processes);

  // Gives the CPU time that they have used in all the periods that counted.
  uint64_t update(bool counts_since_last_call);

 private:
  struct Child {
    clockid_t clock = 0;
    uint64_t cpu_ns = 0;
  };

  std::vector<Child> children_;
  uint64_t total_ns_ = 0;
};

}  // namespace op
