#pragma once

#include "libop/session/metric.h"
#include "libop/session/writing/session_directory.h"
#include "libpp/fleet/pull/query.h"
#include "libpp/fleet/store/store.h"

namespace op::fleet {

// What is not needed the server adds up, so that it never travels.
struct PullPlan {
  bool callers = true;
  bool interpreter_frames = false;  // without callers: whether they are charged to themselves
  bool origins = true;              // hosts, labels and runs
  uint32_t bucket_s = 0;  // one of kSpansS; 0 is the finest that leaves a session quick to read
  // May ask for more, once the metrics are known.
  std::function<void(const std::vector<Metric>&, PullPlan&)> widen;
};

struct PullTotals {
  uint64_t samples = 0;
  size_t hosts = 0;
  uint32_t bucket_s = 0;
};

// Writes what the query selects as the directory's current session. If it throws, nothing there
// has changed.
PullTotals pull(const Store& store, const Query& query, const PullPlan& plan,
                const SessionDirectory& directory, const Notify& notify);

}  // namespace op::fleet
