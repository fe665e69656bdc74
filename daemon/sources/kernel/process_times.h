#pragma once

#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

#include "daemon/sources/recorder_settings.h"

// What the kernel's own accounts say of a target's CPU time.
namespace op {

// The share of a target's CPU time, with that of the children it has waited for, that it has spent
// in the kernel since this was made.
class KernelShare {
 public:
  explicit KernelShare(const RecorderSettings& settings);

  // Once a process that is not our child has gone, this stays as it was.
  double update();

 private:
  struct Seconds {
    double user = 0;
    double system = 0;
  };
  std::optional<Seconds> read() const;

  const RecorderSettings& settings_;
  Seconds start_;
  double share_ = 0;
};

// The descendants that a process had when we attached, which no event follows.
class EarlierChildren {
 public:
  explicit EarlierChildren(pid_t process);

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
