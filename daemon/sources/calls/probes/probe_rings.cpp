#include "daemon/sources/calls/probes/probe_rings.h"

#include <algorithm>
#include <bit>

#include "daemon/sources/kernel/sampling_plan.h"
#include "daemon/sources/perf_events.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

// Calls come a hundred times as fast as samples, so less of each stack is copied.
constexpr uint32_t kCallStackCopyBytes = 8 * 1024;

perf_event_attr call_record_attr(const RecorderSettings& settings, Architecture machine,
                                 bool is_for_uprobes) {
  perf_event_attr attr{};
  attr.size = sizeof(attr);
  attr.sample_period = 1;
  attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CPU |
                     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  if (is_for_uprobes) attr.sample_type |= PERF_SAMPLE_RAW;
  time_by_record_clock(attr);
  attr.exclude_kernel = attr.exclude_hv = 1;
  if (settings.unwind == UnwindMethod::none) {
    // The return address is in Arm's link register, and on top of x86's stack.
    constexpr uint64_t kArmLinkRegister = uint64_t{1} << 30;
    constexpr uint64_t kX86StackPointer = uint64_t{1} << 7;
    attr.sample_regs_user = machine == Architecture::aarch64 ? kArmLinkRegister : kX86StackPointer;
    attr.sample_stack_user = sizeof(uint64_t);
    return attr;
  }
  attr.sample_regs_user = perf_register_mask(machine);
  attr.sample_stack_user = settings.perf_stack_bytes(kCallStackCopyBytes);
  return attr;
}

}  // namespace

ProbeRings::ProbeRings(const RecorderSettings& settings, Architecture machine, bool is_for_uprobes)
    : machine_(machine),
      attr_(call_record_attr(settings, machine, is_for_uprobes)),
      decoder_(attr_) {
  constexpr uint64_t kMebibyte = 1 << 20;
  const uint64_t ample = (settings.unwind == UnwindMethod::none ? 4 : 32) * kMebibyte;
  const uint64_t share =
      std::max(std::bit_floor(512 * kMebibyte / online_cpus().size()), kMebibyte);
  const uint64_t least = std::bit_ceil(std::max<uint64_t>(2 * record_bytes(), page_bytes()));
  uint64_t bytes =
      settings.ring_bytes != 0 ? std::bit_ceil(settings.ring_bytes) : std::min(ample, share);
  for (bytes = std::max(bytes, least); !create_rings(bytes); bytes /= 2) {
    if (bytes == least)
      fail("cannot lock memory for the records of calls. {}", kLockedMemoryAdvice);
  }
}

bool ProbeRings::create_rings(uint64_t bytes) {
  rings_.clear();
  for (const int cpu : online_cpus()) {
    std::unique_ptr<RingBuffer> buffer = RingBuffer::create(cpu, bytes, bytes / 8);
    if (!buffer) return false;
    auto queue = std::make_unique<RingQueue>(buffer->reader(), decoder_, allowance_);
    rings_.push_back({cpu, std::move(buffer), std::move(queue)});
  }
  return true;
}

uint64_t ProbeRings::record_bytes() const {
  constexpr uint64_t kFixedBytes = 112;
  return kFixedBytes + sizeof(uint64_t) * std::popcount(attr_.sample_regs_user) +
         attr_.sample_stack_user;
}

uint64_t ProbeRings::time_to_fill_ns() const {
  constexpr uint64_t kQuickestProbeNs = 1000;
  return rings_.front().buffer->reader().capacity() / record_bytes() * kQuickestProbeNs;
}

CallKey ProbeRings::key_of(const SampleRecord& sample, std::string_view bytes) const {
  return (attr_.sample_type & PERF_SAMPLE_RAW) != 0 ? ByteReader(sample.raw).read<CallKey>()
                                                    : CallKey{decoder_.id_of(bytes)};
}

}  // namespace op
