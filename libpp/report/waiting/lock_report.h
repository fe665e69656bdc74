#pragma once

#include <vector>

#include "libpp/report/shaping/own_callers.h"
#include "libpp/report/waiting/activity.h"

namespace op {

// What threads waited for on one futex or file lock. It points into the selection.
struct WaitedLock {
  struct Path {
    std::vector<InlineFrame> callers;  // the program's own, innermost first
    uint64_t ns = 0;
  };

  ImageId application = 0;
  std::string_view name;  // empty if it is not known
  std::string_view kind;
  bool is_contended = false;  // a mutex or the like, and not a condition or a join
  uint64_t ns = 0;
  size_t threads = 0;
  std::vector<Path> paths;  // by time
};

// By time waited. `selection` was shaped with Ending::examined.
std::vector<WaitedLock> rank_locks(const Selection& selection, OwnCallers& callers);

}  // namespace op
