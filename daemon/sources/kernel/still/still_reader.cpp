#include "daemon/sources/kernel/still/still_reader.h"

namespace op {

bool has_stood_still(const SampledMoment& moment, const SwitchLog::State& state) {
  // At a thread's first sample its log is new, and only the watcher's promptness tells.
  if (state.position == 0) {
    return moment.displaced_ns != 0 && moment.displaced_ns - moment.time_ns <= kPromptSwitchNs;
  }
  if (!state.is_stopped || moment.time_ns < state.started_ns || moment.time_ns > state.stopped_ns) {
    return false;
  }
  if (moment.in_kernel && moment.cannot_have_returned) return true;
  // From user space, a thread must run on to fall asleep.
  return (state.was_preempted || moment.in_kernel) &&
         state.stopped_ns - moment.time_ns <=
             (moment.cannot_have_returned ? kSlowSwitchNs : kPromptSwitchNs);
}

std::shared_ptr<const InterpretedStack> StillReader::read(const SampledMoment& moment) {
  std::shared_ptr<SwitchLog> log = logs_.find(moment.tid);
  if (!log && moment.displaced_ns != 0) log = logs_.open(moment.tid);
  const SwitchLog::State state = log ? log->state() : SwitchLog::State();
  if (!has_stood_still(moment, state)) return nullptr;
  std::shared_ptr<const InterpretedStack> stack = interpreters_.read(moment.pid, moment.tid);
  // Without a log, a slow read may mean that the watcher lost the CPU to the thread.
  if (!log) return clock_.now_ns() - moment.time_ns <= 2 * kPromptSwitchNs ? stack : nullptr;
  log->last_use_ns = moment.time_ns;
  std::atomic_thread_fence(std::memory_order_acquire);
  return log->position() == state.position ? stack : nullptr;
}

}  // namespace op
