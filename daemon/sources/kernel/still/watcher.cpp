#include "daemon/sources/kernel/still/watcher.h"

#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <bit>
#include <csignal>

#include "daemon/sources/threads.h"

namespace op {

Watcher::Watcher(CpuChannel& channel, StillReader& reader, int bell)
    : channel_(channel), reader_(reader), bell_(bell) {
  thread_ = start_quiet_thread([this] { watch(); });
}

Watcher::~Watcher() {
  is_stopping_ = true;
  pthread_kill(thread_.native_handle(), SIGIO);
  thread_.join();
  channel_.signal_samples(0);
}

void Watcher::watch() {
  is_real_time_ = come_first_on_waking();
  move_to_cpu(channel_.cpu());
  channel_.signal_samples(gettid());
  position_ = channel_.sample_ring().written();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGIO);
  while (!is_stopping_) {
    const uint64_t waiting_since_ns = reader_.clock().now_ns();
    sigwaitinfo(&signals, nullptr);
    look_at_new_samples(waiting_since_ns);
  }
}

// The collecting thread empties the ring meanwhile, but a record stays until the ring comes round.
void Watcher::look_at_new_samples(uint64_t waiting_since_ns) {
  const RingReader& ring = channel_.sample_ring();
  const uint64_t head = ring.written();
  const uint64_t now_ns = reader_.clock().now_ns();
  const bool is_on_its_cpu = sched_getcpu() == channel_.cpu();
  if (head - position_ > ring.capacity() / 4 * 3) position_ = head;
  while (position_ < head) {
    // After the header, every sample has an identifier, an address, the thread and the time.
    const auto header = std::bit_cast<perf_event_header>(ring.word_at(position_));
    const uint64_t task = ring.word_at(position_ + 24);
    const uint64_t time_ns = ring.word_at(position_ + 32);
    position_ = header.size != 0 ? std::min(position_ + header.size, head) : head;
    if (header.type != PERF_RECORD_SAMPLE) continue;
    keep({.pid = static_cast<int32_t>(task),
          .tid = static_cast<int32_t>(task >> 32),
          .time_ns = time_ns,
          .in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
          .displaced_ns = is_on_its_cpu ? now_ns : 0,
          .cannot_have_returned = is_real_time_ && is_on_its_cpu && time_ns > waiting_since_ns});
  }
  // A CPU that was offline has sent the thread elsewhere.
  if (!is_on_its_cpu) move_to_cpu(channel_.cpu());
  const uint64_t tail = ring.released();
  if (ring.written() - tail >= ring.capacity() / 4 && std::exchange(rung_at_tail_, tail) != tail) {
    ring_bell();
  }
}

void Watcher::keep(const SampledMoment& moment) {
  constexpr size_t kMostKeptFrames = 1 << 20;
  constexpr size_t kMostStrangers = 4096;
  if (!reader_.interpreters().has(moment.pid)) {
    // It may be a worker that was forked or executed a moment ago, which only the collector learns.
    if (moment.time_ns < rung_for_stranger_ns_ + 2 * kMillisecondNs) return;
    if (strangers_.size() > kMostStrangers) strangers_.clear();
    const RingReader& tracking = channel_.tracking_ring();
    if (!strangers_.insert(moment.pid).second && tracking.written() == tracking.released()) return;
    rung_for_stranger_ns_ = moment.time_ns;
    return ring_bell();
  }
  std::shared_ptr<const InterpretedStack> stack = reader_.read(moment);
  const std::lock_guard lock(mutex_);
  if (!stack || kept_frames_ > kMostKeptFrames) return;
  kept_frames_ += stack->frames.size() + 1;
  catches_.push_back({moment.tid, moment.time_ns, std::move(stack)});
}

void Watcher::ring_bell() const {
  eventfd_write(bell_, 1);
}

std::shared_ptr<const InterpretedStack> Watcher::take(int32_t tid, uint64_t time_ns) {
  while (true) {
    Catch oldest;  // outlasts the lock
    const std::lock_guard lock(mutex_);
    if (catches_.empty() || catches_.front().time_ns > time_ns) return nullptr;
    oldest = std::move(catches_.front());
    catches_.pop_front();
    kept_frames_ -= oldest.stack->frames.size() + 1;
    if (oldest.time_ns == time_ns && oldest.tid == tid) return std::move(oldest.stack);
  }
}

}  // namespace op
