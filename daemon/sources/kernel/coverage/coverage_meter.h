#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <utility>
#include <vector>

#include "daemon/sources/kernel/coverage/cpu_audit.h"
#include "daemon/sources/kernel/coverage/process_times.h"
#include "daemon/sources/kernel/coverage/short_tasks.h"
#include "daemon/sources/kernel/sampler.h"
#include "daemon/sources/source.h"

namespace op {

// Compares the kernel's samples with the CPU time that was really used. It charges what short tasks
// leave unsampled to "[unsampled]", and puts all that is missing in the ledger, by cause.
class CoverageMeter {
 public:
  CoverageMeter(const SourceContext& context, const SamplingPlan& plan, Sampler& sampler);

  void set_sampling(bool on);
  // Of each of the target's samples that the kernel takes, whether or not it is kept.
  void note_tick(MetricId event, const SampleRecord& sample, uint64_t value);
  void note_lost(uint64_t samples) { ticks_ += samples; }
  // For a record of the queues that TaskClocks adds.
  void take_end(size_t queue, const TimedRecord& record, Collector& collector);

  // Now and then, since a process takes its accounts with it.
  void read_accounts();
  void settle(Collector& collector);

 private:
  struct EndedTask {
    TaskTime ids;
    uint64_t time_ns = 0;
    KeptTask kept;
  };

  ShortTasks::Owner owner_for(const TaskTime& task, Collector& collector);
  void charge(ShortTasks::Owner owner, uint64_t samples, Collector& collector);
  void read_share();
  void read_exits();
  void finish_short_tasks(uint64_t clocks_ns, Collector& collector);

  const SourceContext& context_;
  const SamplingPlan& plan_;
  Sampler& sampler_;
  const std::optional<MetricId> timer_;
  const ReadyFrame unsampled_;
  std::optional<pid_t> only_process_;  // of a target that is not several
  std::optional<ShortTasks> short_tasks_;
  std::optional<KernelShare> kernel_share_;
  std::optional<EarlierChildren> earlier_children_;
  std::optional<ChargedTime> charged_time_;
  std::vector<EndedTask> owners_;  // the last task of each
  absl::flat_hash_map<std::pair<const void*, int32_t>, ShortTasks::Owner> owner_ids_;
  bool sampling_;
  uint64_t exits_ns_ = 0;  // what the scheduler has charged beyond the task clocks
  uint64_t next_exits_read_ns_ = 0;
  uint64_t ticks_ = 0;
  int32_t first_threads_cpu_ = 0;
  uint64_t last_ns_ = 0;  // of the last end
  uint64_t value_ = 0;    // of the timer's last sample
  CpuReadings readings_;
  CpuAudit audit_;
};

}  // namespace op
