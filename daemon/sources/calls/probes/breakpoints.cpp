#include "daemon/sources/calls/probes/breakpoints.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>

#include <cerrno>
#include <mutex>

#include "daemon/sources/perf_events.h"
#include "libop/perf/event_open.h"

namespace op {
namespace {

perf_event_attr as_breakpoint(perf_event_attr attr, RuntimeAddress address) {
  attr.type = PERF_TYPE_BREAKPOINT;
  attr.config = 0;
  attr.bp_type = HW_BREAKPOINT_X;
  attr.bp_addr = address.value;
#if defined(__aarch64__)
  attr.bp_len = HW_BREAKPOINT_LEN_4;
#else
  attr.bp_len = sizeof(long);
#endif
  attr.sample_period = 1;
  attr.disabled = 1;
  return attr;
}

// An event can share only the ring of its own CPU, so each site has one for every CPU. Together
// they take one of the thread's breakpoints.
class BreakpointGroup final : public ProbeGroup {
 public:
  using ProbeGroup::ProbeGroup;

  bool open(const ProbeRings& rings) {
    events_.resize(placement.addresses.size());
    final_hits_.resize(events_.size());
    for (uint32_t site = 0; site < events_.size(); ++site) {
      if (placement.addresses[site].value == 0) continue;
      const perf_event_attr attr = as_breakpoint(rings.attr(), placement.addresses[site]);
      for (const ProbeRings::Ring& ring : rings.rings()) {
        UniqueFd event = open_event(attr, tid, ring.cpu);
        if (!event && errno == ESRCH) return false;
        if (!event && errno == ENOSPC) fail("another tool is using the CPU's breakpoints");
        if (!event) fail_open("a breakpoint", attr, tid);
        ring.buffer->attach(event.get());
        sites_by_key.emplace_back(id_of_event(event, "a breakpoint"), site);
        events_[site].push_back(std::move(event));
      }
    }
    return true;
  }

  void set_counting(bool on) override {
    const std::lock_guard lock(mutex_);
    for (const std::vector<UniqueFd>& events : events_) {
      for (const UniqueFd& event : events) (on ? enable_event : disable_event)(event.get());
    }
  }

  uint64_t hits(size_t site) const override {
    const std::lock_guard lock(mutex_);
    uint64_t hits = final_hits_[site];
    for (const UniqueFd& event : events_[site]) hits += read_count(event).value_or(0);
    return hits;
  }

  void remove() override {
    set_counting(false);
    const std::lock_guard lock(mutex_);
    for (size_t site = 0; site < events_.size(); ++site) {
      for (const UniqueFd& event : events_[site])
        final_hits_[site] += read_count(event).value_or(0);
      events_[site].clear();
    }
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::vector<UniqueFd>> events_;  // by site, then CPU
  std::vector<uint64_t> final_hits_;
};

}  // namespace

size_t count_breakpoints() {
  constexpr size_t kMostOfAnyCpu = 64;
  constexpr RuntimeAddress kAnyAddress(0x10000);
  std::vector<UniqueFd> events;
  while (events.size() < kMostOfAnyCpu) {
    UniqueFd event = open_event(as_breakpoint(dummy_event(), kAnyAddress), kThisThread, kAnyCpu);
    if (!event) break;
    events.push_back(std::move(event));
  }
  return events.size();
}

std::shared_ptr<ProbeGroup> set_breakpoints(pid_t pid, pid_t tid, const Placement& placement,
                                            const ProbeRings& rings) {
  auto group = std::make_shared<BreakpointGroup>(pid, tid, placement);
  return group->open(rings) ? group : nullptr;
}

Tripwire::Tripwire(pid_t tid, RuntimeAddress address)
    : event_(open_event(as_breakpoint(dummy_event(), address), tid, kAnyCpu)) {
  const f_owner_ex owner{F_OWNER_TID, tid};
  if (event_ && fcntl(event_.get(), F_SETOWN_EX, &owner) == 0 &&
      fcntl(event_.get(), F_SETSIG, kTripwireSignal) == 0 &&
      fcntl(event_.get(), F_SETFL, O_ASYNC) == 0) {
    enable_event(event_.get());
  } else {
    event_.reset();
  }
}

uint64_t Tripwire::crossings() const {
  return event_ ? read_count(event_).value_or(0) : 0;
}

// That of a socket's urgent data has SI_KERNEL, and one from a process no code above 0.
bool Tripwire::has_sent(const siginfo_t& signal) {
  return signal.si_signo == kTripwireSignal && signal.si_code == POLL_IN;
}

}  // namespace op
