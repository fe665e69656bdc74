#include "daemon/sources/kernel/task_family.h"

#include "libop/base/clock.h"

namespace op {
namespace {

// A task runs on in the kernel after its exit record. Later, its number may be a stranger's.
constexpr uint64_t kLastRitesNs = 100 * kMillisecondNs;

}  // namespace

void TaskFamily::follow(const Record& record) {
  if (const auto* fork = std::get_if<ForkRecord>(&record.body)) add(fork->tid);
  if (const auto* name = std::get_if<NameRecord>(&record.body)) add(name->tid);
  if (const auto* exit = std::get_if<ExitRecord>(&record.body)) {
    ended_ns_[exit->tid] = record.time_ns;
  }
  if (record.time_ns < swept_ns_ + kSecondNs) return;
  swept_ns_ = record.time_ns;
  absl::erase_if(ended_ns_, [&](const auto& task) {
    return task.second < swept_ns_ && swept_ns_ - task.second > kLastRitesNs;
  });
}

bool TaskFamily::owns(const SampleRecord& sample, uint64_t time_ns) const {
  auto found = ended_ns_.find(sample.tid);
  if (found == ended_ns_.end()) found = ended_ns_.find(sample.pid);  // its start went unseen
  if (found == ended_ns_.end()) return false;
  return time_ns <= found->second ||
         (sample.mode == CpuMode::kernel && time_ns - found->second < kLastRitesNs);
}

}  // namespace op
