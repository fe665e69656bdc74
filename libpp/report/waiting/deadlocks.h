#pragma once

#include <vector>

#include "libpp/select/selection.h"

namespace op {

// Threads of which each waits for a mutex that the next one holds, and the last for the first's.
struct Deadlock {
  std::vector<const Count*> waits;  // one of each thread's, for its context and stack
  uint64_t lasted_ns = 0;           // at least
};

// Only cycles whose waits were provably at the same time, and were the last that their threads did.
// `selection` must have its times and threads.
std::vector<Deadlock> find_deadlocks(const Selection& selection);

}  // namespace op
