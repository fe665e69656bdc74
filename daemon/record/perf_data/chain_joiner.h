#pragma once

#include <absl/container/flat_hash_map.h>

#include <compare>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libop/perf/records.h"
#include "libop/session/profile.h"

namespace op {

// With `perf record --call-graph=fp,defer`, a sample holds a cookie in place of its user frames.
// They follow in a record of their own, when the thread next leaves the kernel. This holds such
// samples until then, and passes every other record straight on.
class ChainJoiner {
 public:
  using Consume = std::function<void(const Record&, MetricId)>;
  static constexpr size_t kDefaultLimitBytes = size_t{64} << 20;

  // Past `limit_bytes`, the samples that wait go on without their user frames.
  explicit ChainJoiner(Consume consume, size_t limit_bytes = kDefaultLimitBytes)
      : consume_(std::move(consume)), limit_bytes_(limit_bytes) {}

  // Records must come in time order.
  void add(const Record& record, MetricId event);
  void finish();

 private:
  struct Thread {
    int32_t pid = 0;
    int32_t tid = 0;
    auto operator<=>(const Thread&) const = default;
  };
  struct Waiting {
    uint64_t time_ns = 0;
    MetricId event = 0;
    SampleRecord sample;  // without its call chain
    std::string kernel_chain;
  };
  // One stay of a thread in the kernel. All its samples have the same user frames.
  struct Stay {
    uint64_t cookie = 0;
    std::vector<Waiting> samples;
    std::optional<std::string> user_chain;  // kept, as a last sample may come just after it
    size_t bytes = 0;
  };
  struct UserLeaf {
    int32_t pid = 0;
    uint64_t address = 0;
    int32_t tid = 0;
    auto operator<=>(const UserLeaf&) const = default;
  };

  bool hold(const SampleRecord& sample, uint64_t time_ns, MetricId event);
  void join(const DeferredChainRecord& chain);
  void release_before(const Record& record);
  void release_samples(Stay& stay);
  void end_stay(Thread thread);
  void charge(Stay& stay, size_t bytes);

  Consume consume_;
  size_t limit_bytes_;
  size_t bytes_ = 0;
  std::map<Thread, Stay> stays_;
  absl::flat_hash_map<uint64_t, Thread> by_cookie_;
  std::set<UserLeaf> user_leaves_;  // of the waiting samples
};

}  // namespace op
