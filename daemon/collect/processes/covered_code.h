#pragma once

#include <cstdint>
#include <vector>

#include "daemon/collect/processes/system_provider.h"

namespace op {

// The code of a process's binaries that other memory has been mapped over. Either the program has
// moved it there, to get huge pages, or a library was unloaded and a JIT took its place. The
// records are the same for both, so only the bytes can tell.
class CoveredCode {
 public:
  void add(Mapping covered, uint64_t time_ns);
  // For when a binary is mapped there.
  void forget(RuntimeAddress start, RuntimeAddress end);

  bool is_due(uint64_t time_ns) const { return !waiting_.empty() && time_ns >= due_ns_; }
  // Gives what turns out to have been moved. The copying may not be done yet, so the rest is asked
  // about again, ever less often.
  std::vector<Mapping> take_moved(SystemProvider& provider, int32_t tid, uint64_t time_ns);

 private:
  struct Waiting {
    Mapping mapping;
    uint64_t due_ns = 0;
    int tries = 0;
  };

  std::vector<Waiting> waiting_;
  uint64_t due_ns_ = 0;  // the earliest of theirs, or before
};

}  // namespace op
