#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>

#include "daemon/collect/collector.h"
#include "daemon/sources/calls/probe_group.h"

namespace op {

// Sees to it that the collector gets every hit of every probe once: with its stack if its record
// came, and otherwise from the probe's total. The collecting thread owns it.
class ProbeAccounts {
 public:
  // The metric of lines follows that of calls.
  explicit ProbeAccounts(MetricId calls) : calls_(calls) {}

  void open(const std::shared_ptr<ProbeGroup>& group, uint64_t time_ns, Collector& collector);
  void close(const ProbeGroup& group, uint64_t time_ns, Collector& collector);
  // `is_late` for a record that may have been given up for lost.
  void charge_call(const CallKey& key, const Sample& sample, KeptStack stack, bool is_late,
                   Collector& collector);
  void retract(const ProbeGroup& group, uint32_t site);
  // Charges repeated calls and the runs of lines, which have no records. If no record is on its
  // way, also the calls whose records were lost.
  void settle(uint64_t time_ns, bool has_every_record, Collector& collector);

  // A few times a second, after settle(). It bounds how far from its time a call is charged.
  void end_period();

  // Whether a thread that is at this address has just run into a probe.
  bool is_at_probe(int32_t pid, RuntimeAddress address) const;

 private:
  struct Charged {
    uint64_t calls = 0;
    uint64_t runs = 0;
  };
  struct RecordedCall {
    uint32_t site = 0;
    Sample sample;  // without its views
    KeptTask task;
    KeptStack stack;
    uint64_t repeats_charged = 0;
  };
  struct Account {
    std::shared_ptr<ProbeGroup> group;
    KeptTask task;
    std::shared_ptr<Binary> binary;  // null if the collector did not know what was mapped
    std::vector<Charged> charged;    // by site
    std::map<CallKey, RecordedCall> first_calls;  // whose records stand for the calls like them
    std::optional<RecordedCall> last_call;        // not charged yet, since it may be retracted
  };
  using Footprint = absl::flat_hash_map<RuntimeAddress, int>;  // how many probes have each address

  void settle(Account& account, uint64_t time_ns, bool has_every_record,
              Collector& collector) const;
  static void charge_last_call(Account& account, Collector& collector);
  static void charge_repeats(Account& account, Collector& collector);
  static void charge_total(const Account& account, size_t site, Sample sample, const char* cut,
                           Collector& collector);
  void change_footprint(const ProbeGroup& group, int change);

  const MetricId calls_;
  std::map<const ProbeGroup*, Account> accounts_;
  absl::flat_hash_map<uint64_t, std::pair<Account*, uint32_t>> sites_by_key_;
  absl::flat_hash_map<int32_t, Footprint> footprints_;          // by process
  std::set<std::pair<const void*, const ProbedFile*>> marked_;  // for a program
};

}  // namespace op
