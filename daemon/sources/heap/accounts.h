#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <random>

#include "daemon/collect/collector.h"
#include "daemon/sources/heap/live_memory.h"
#include "daemon/sources/heap/records.h"
#include "libop/session/metrics/heap_metrics.h"

namespace op::heap {

// Turns the shims' records into the heap's metrics. They must come in time order.
class Accounts {
 public:
  Accounts(MetricId first_metric, uint64_t bucket_ns)
      : first_metric_(first_metric), bucket_ns_(bucket_ns) {}

  // Whether that record needs its stack traced, and then allocate().
  bool is_allocation(const Record& record) const;
  void allocate(const Record& record, const LastingStack& stack, Collector& collector);
  void release(const Record& record);  // any other
  // What it held stays unfreed, but is no longer part of the heap's size.
  void end_program(int32_t pid, uint64_t time_ns);
  void advance(uint64_t time_ns) { history_.advance(time_ns); }

  void settle(Collector& collector);
  void restate(Collector& collector);

  uint64_t live_malloc_bytes() const { return history_.live_bytes(Allocator::malloc); }

 private:
  struct Owner {
    int32_t pid = 0;
    int32_t tid = 0;
    KeptTask task;
  };
  struct Blocks {
    Held held;
    uint64_t number = 0;  // that the samples stand for
  };
  struct Site {
    std::shared_ptr<const Owner> owner;  // null while the site is not in use
    StackId stack = 0;
    Allocator allocator = Allocator::malloc;
    bool touches_anonymous = false;
    Blocks fresh;  // not yet charged
  };
  using SiteKey = std::tuple<uint64_t, StackId, Allocator>;  // with the thread's stamp
  using ByBirth = absl::flat_hash_map<std::pair<SiteId, uint64_t>, Blocks>;

  SiteId site_for(const Record& record, const LastingStack& stack, Collector& collector);
  LiveMemory& memory_of(int32_t pid) { return memories_.try_emplace(pid, history_).first->second; }
  uint64_t span_of(const Site& site) const;
  Subtotal subtotal_of(const Site& site, MetricIndex metric, uint64_t time_ns, Held held) const;
  void charge(const Site& site, const Blocks& blocks, MetricIndex of_bytes, MetricIndex of_number,
              uint64_t time_ns, Collector& collector) const;
  void charge_fresh(Collector& collector);
  void add_by_birth(const Piece& piece, ByBirth& totals) const;
  void restate_unfreed(Collector& collector, std::vector<bool>& is_needed);
  void restate_readings(Collector& collector, std::vector<bool>& is_needed);
  void drop_sites(const std::vector<bool>& is_needed);

  const MetricId first_metric_;
  const uint64_t bucket_ns_;
  const std::array<Label, 2> labels_{{{kAllocator, kMalloc}, {kAllocator, kMmap}}};  // by Allocator
  History history_;
  absl::node_hash_map<int32_t, LiveMemory> memories_;  // by pid
  ByBirth left_by_ended_;

  std::vector<Site> sites_;
  std::vector<SiteId> unused_sites_;
  absl::flat_hash_map<SiteKey, SiteId> site_ids_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<const Owner>> owners_;  // by stamp

  std::vector<SiteId> fresh_sites_;
  uint64_t fresh_since_ns_ = 0;
  uint64_t frees_ = 0;  // since the last settle()
  std::minstd_rand random_;
};

}  // namespace op::heap
