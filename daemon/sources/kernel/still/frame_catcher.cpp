#include "daemon/sources/kernel/still/frame_catcher.h"

#include <sys/eventfd.h>

#include <system_error>

namespace op {

void FrameCatcher::follow(const Record& record) {
  if (watchers_.empty()) {
    if (reader_.interpreters().any()) start_watching();
  } else if (const auto* exit = std::get_if<ExitRecord>(&record.body)) {
    reader_.logs().close(exit->tid);
  }
}

// A build or a test suite starts one interpreter after another, so the watchers linger.
void FrameCatcher::maintain() {
  constexpr uint64_t kLingerNs = 2 * kSecondNs;
  if (reader_.interpreters().any()) start_watching();
  if (monotonic_ns() - last_needed_ns_ > kLingerNs) watchers_.clear();
  reader_.logs().sweep();
}

void FrameCatcher::start_watching() {
  last_needed_ns_ = monotonic_ns();
  if (!bell_) bell_ = UniqueFd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!bell_) return;
  try {
    for (const auto& channel : sampler_.channels()) {
      watchers_.try_emplace(channel->cpu(), *channel, reader_, bell_.get());
    }
  } catch (const std::system_error&) {
    // No more threads are allowed. The ledger will show the samples that this costs their frames.
  }
}

void FrameCatcher::answer_bell() const {
  eventfd_t rings = 0;
  if (!watchers_.empty()) eventfd_read(bell_.get(), &rings);
}

std::shared_ptr<const InterpretedStack> FrameCatcher::frames_of(const SampleRecord& sample,
                                                                uint64_t time_ns, int cpu) {
  const auto watcher = watchers_.find(cpu);
  if (watcher == watchers_.end()) return nullptr;
  if (auto caught = watcher->second.take(sample.tid, time_ns)) return caught;
  // On a busy CPU the thread and its watcher may both be waiting still.
  auto stack = reader_.read({sample.pid, sample.tid, time_ns, sample.mode == CpuMode::kernel});
  return stack ? stack : watcher->second.take(sample.tid, time_ns);
}

}  // namespace op
