#pragma once

#include <string>
#include <vector>

#include "libpp/report/profile_request.h"
#include "libpp/report/shaping/own_callers.h"
#include "libpp/report/waiting/activity.h"

namespace op {

// Threads of one run that only waited for work.
struct IdlePool {
  std::vector<ThreadKey> threads;
  std::string place;            // the function in which they all waited; empty if they differ
  bool spans_programs = false;  // they are from all over the system
  // Indexes of their waits for work, and of the rest of their counts if those are of no account.
  std::vector<size_t> counts;
};

// doc/waiting.md says which threads are idle.
std::vector<IdlePool> find_idle_pools(const Selection& selection, OwnCallers& callers);

// Not if the request singles out threads, locks or functions, or shows each thread apart.
bool folds_idle_threads(const Selection& selection, const ProfileRequest& request);

// Gives each pool one frame of `image` and the time of one thread, so that its size does not set
// the scale of the report. Says how many threads that took in. The counts must be in the order in
// which the pools were found; those without samples go. Classes must be assigned again.
size_t fold_idle_pools(Selection& selection, const std::vector<IdlePool>& pools, ImageId image);

}  // namespace op
