#include "lanes.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

#include "clock.h"
#include "process.h"

namespace op::heap {
namespace {

constexpr uint64_t kRoomForFrees = 64 << 10;
constexpr uint64_t kPatienceNs = 2'000'000'000;

void call_recorder(Exchange& exchange) {
  if (exchange.is_called.load(std::memory_order_relaxed) != 0 ||
      exchange.is_called.exchange(1) != 0) {
    return;
  }
  ++exchange.calls;
  const KeptErrno kept;
  syscall(SYS_futex, &exchange.calls, FUTEX_WAKE, 1, nullptr, nullptr, 0);
}

bool is_stalled(const Exchange& exchange) {
  return exchange.stalled_at.load() == exchange.progress.load();
}

// False if the deadline came first. A recorder that did nothing in all that time is not waited
// for again until it does.
template <typename Test>
bool wait_until(Exchange& exchange, uint64_t deadline_ns, Test is_done) {
  const KeptErrno kept;
  const uint32_t first_progress = exchange.progress.load();
  for (uint32_t progress = first_progress;; progress = exchange.progress.load()) {
    exchange.has_waiters.store(1);
    if (is_done()) return true;
    if (!is_followed() || is_stalled(exchange)) return false;
    if (now_ns() >= deadline_ns) {
      if (progress == first_progress) exchange.stalled_at.store(progress);
      return false;
    }
    call_recorder(exchange);
    const timespec nap{0, 10'000'000};
    syscall(SYS_futex, &exchange.progress, FUTEX_WAIT, progress, &nap, nullptr, 0);
  }
}

}  // namespace

// The first lane that is free, so that a program touches the pages of few.
bool Draft::find_room(uint64_t bytes, bool in_any_lane) {
  for (Lane& lane : process.exchange->lanes) {
    int32_t nobody = 0;
    if (!lane.writer.compare_exchange_strong(nobody, thread.tid, std::memory_order_acquire)) {
      continue;
    }
    position_ = lane.head.load(std::memory_order_relaxed);
    if (position_ - lane.tail.load() <= kLaneBytes - bytes) {
      lane_ = &lane;
      place_ = &lane.data[position_ % kLaneBytes / 8 * 8];
      return true;
    }
    lane.writer.store(0, std::memory_order_release);
    if (!in_any_lane) break;
  }
  return false;
}

Draft::Draft(uint32_t most_bytes) {
  const bool has_stack = most_bytes > sizeof(RecordHead);
  const uint64_t bytes = most_bytes + (has_stack ? kRoomForFrees : 0);
  const auto has_room = [&] { return find_room(bytes, false); };
  if (has_room() || wait_until(*process.exchange, now_ns() + kPatienceNs, has_room)) return;
  find_room(bytes, true);
}

void Draft::send(RecordHead head) {
  Exchange& exchange = *process.exchange;
  head.pid = thread.pid;
  head.tid = thread.tid;
  head.time_ns = now_ns();
  *reinterpret_cast<RecordHead*>(place_) = head;
  const uint64_t end = position_ + head.bytes;
  lane_->head.store(end, std::memory_order_release);
  lane_->writer.store(0, std::memory_order_release);

  const auto unread = [&] { return static_cast<int64_t>(end - lane_->tail.load()); };
  if ((head.flags & kHeld) != 0) {
    wait_until(exchange, head.time_ns + kHoldNs, [&] { return unread() <= 0; });
  } else if (unread() > static_cast<int64_t>(kLaneBytes / 3)) {
    call_recorder(exchange);
  }
}

void tell(RecordKind kind, const void* address, uint64_t size, uint16_t flags) {
  if (!is_followed()) return;
  Draft draft(sizeof(RecordHead));
  if (!draft) {
    ++process.exchange->lost_frees;
    return;
  }
  draft.send({.bytes = sizeof(RecordHead),
              .kind = kind,
              .flags = flags,
              .address = reinterpret_cast<uintptr_t>(address),
              .size = size});
}

}  // namespace op::heap
