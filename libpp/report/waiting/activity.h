#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "libop/session/metrics/waiting.h"
#include "libpp/select/selection.h"

namespace op {

// What a thread was doing, from the labels of a context, into which it points.
struct Activity {
  std::string_view state;
  std::string_view wait;
  std::string_view lock_kind;

  bool is_running() const { return state.empty() || state == thread_state::kRunning; }
  bool is_blocked() const { return state == thread_state::kBlocked; }
  // Waiting for what another thread holds, and not for news from one.
  bool is_contention() const;

  std::string_view state_or_wait() const;  // "running", "runnable", "lock", "sleep"
  std::string_view word() const;           // the same, but "join" or "condition" for those

  auto operator<=>(const Activity&) const = default;
};

Activity activity_of(const Context& context);
std::string_view lock_of(const Context& context);  // empty if it is not known
std::optional<int32_t> holder_of(const Context& context);

// A thread's number may be used again in another run.
struct ThreadKey {
  int32_t run = kMerged;
  int32_t tid = kMerged;

  auto operator<=>(const ThreadKey&) const = default;
};
inline ThreadKey thread_of(const Context& context) {
  return {context.run, context.tid};
}

// Its own, or else its program's. It is not yet `printable`.
std::string thread_name_of(const Profile& profile, const Context& context);

// Of two counts of one thread. Where their buckets end together, the longer is taken for the later.
inline bool ends_later(const Count& count, const Count& than) {
  return std::pair(count.bucket().end_ns, count.weight) >
         std::pair(than.bucket().end_ns, than.weight);
}

bool has_wall_clock(const Selection& selection);  // among its samples
inline bool is_wall_clock(const Selection& selection, const Count& count) {
  return is_wall_clock(selection.info.metrics[count.metric]);
}

}  // namespace op
