#include "daemon/sources/heap/shared_exchange.h"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <random>
#include <span>
#include <utility>

#include "daemon/sources/threads.h"
#include "libop/base/error.h"
#include "libop/base/program/process_limits.h"

namespace op::heap {
namespace {

void wake_all(std::atomic<uint32_t>& futex) {
  syscall(SYS_futex, &futex, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

void clear_if_gone(std::atomic<int32_t>& owner) {
  int32_t tid = owner.load();
  if (tid < 0 || (tid > 0 && kill(tid, 0) != 0 && errno == ESRCH)) {
    owner.compare_exchange_strong(tid, 0);
  }
}

}  // namespace

SharedExchange::SharedExchange() : bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  const uint64_t token = uint64_t{std::random_device()()} << 32 | std::random_device()();
  const int segment = bell_ ? shmget(IPC_PRIVATE, sizeof(Exchange), 0600) : -1;
  if (segment < 0) fail_errno("make", "the System V shared memory that --heap needs");
  void* memory = shmat(segment, nullptr, 0);
  shmctl(segment, IPC_RMID, nullptr);  // Linux still lets others attach it
  if (reinterpret_cast<intptr_t>(memory) == -1) fail_errno("map", "shared memory");
  exchange_ = static_cast<Exchange*>(memory);
  exchange_->token = token;
  if (struct stat status{}; stat(kTimeNamespaceFile, &status) == 0) {
    exchange_->time_namespace = status.st_ino;
  }
  exchange_->recorder_pid = getpid();
  exchange_->progress = 1;
  name_ = fmt::format("{}:{}", segment, token);
  relay_ = start_quiet_thread([this] { relay_calls(); });
}

SharedExchange::~SharedExchange() {
  exchange_->phase = Phase::over;
  announce_progress();
  stopping_ = true;
  ++exchange_->calls;
  wake_all(exchange_->calls);
  relay_.join();
  shmdt(exchange_);
}

void SharedExchange::relay_calls() {
  raise_thread_priority();
  const timespec longest{1, 0};  // since a program could undo the last call
  for (uint32_t relayed = 0; !stopping_;) {
    syscall(SYS_futex, &exchange_->calls, FUTEX_WAIT, relayed, &longest, nullptr, 0);
    const uint32_t calls = exchange_->calls.load();
    if (std::exchange(relayed, calls) != calls) eventfd_write(bell_.get(), 1);
  }
}

void SharedExchange::answer() {
  eventfd_t rings = 0;
  eventfd_read(bell_.get(), &rings);
  exchange_->is_called = 0;
  announce_progress();
}

void SharedExchange::announce_progress() {
  ++exchange_->progress;
  if (exchange_->has_waiters.exchange(0) != 0) wake_all(exchange_->progress);
}

size_t SharedExchange::totals_in_use() const {
  return std::min<size_t>(exchange_->totals_claims, exchange_->totals.size());
}

SharedExchange::Sums SharedExchange::sum_totals() const {
  Sums sums{exchange_->shared_totals.calls, exchange_->shared_totals.bytes};
  for (const Totals& totals : std::span(exchange_->totals).first(totals_in_use())) {
    sums.calls += totals.calls;
    sums.bytes += totals.bytes;
  }
  return sums;
}

void SharedExchange::reclaim() {
  for (Lane& lane : exchange_->lanes) clear_if_gone(lane.writer);
  const uint32_t claims = exchange_->totals_claims;
  if (claims - claims_at_sweep_ < exchange_->totals.size() / 4) return;
  claims_at_sweep_ = claims;
  for (Totals& totals : std::span(exchange_->totals).first(totals_in_use())) {
    clear_if_gone(totals.owner);
  }
}

}  // namespace op::heap
