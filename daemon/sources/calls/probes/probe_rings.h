#pragma once

#include <memory>
#include <vector>

#include "daemon/sources/calls/probe_group.h"
#include "daemon/sources/kernel/ring_queue.h"
#include "daemon/sources/recorder_settings.h"

namespace op {

// A ring on each CPU for the records of calls. Breakpoints and uprobes both write perf's samples.
class ProbeRings {
 public:
  struct Ring {
    int cpu = 0;
    std::unique_ptr<RingBuffer> buffer;
    std::unique_ptr<RingQueue> queue;
  };

  ProbeRings(const RecorderSettings& settings, Architecture machine, bool is_for_uprobes);

  // All of an event that writes here but what it counts.
  const perf_event_attr& attr() const { return attr_; }
  Architecture machine() const { return machine_; }
  bool takes_stacks() const { return attr_.sample_stack_user > sizeof(uint64_t); }
  const RecordDecoder& decoder() const { return decoder_; }
  const std::vector<Ring>& rings() const { return rings_; }
  uint64_t time_to_fill_ns() const;

  CallKey key_of(const SampleRecord& sample, std::string_view bytes) const;

 private:
  bool create_rings(uint64_t bytes);
  uint64_t record_bytes() const;

  const Architecture machine_;
  const perf_event_attr attr_;
  const RecordDecoder decoder_;
  RescueAllowance allowance_;
  std::vector<Ring> rings_;
};

}  // namespace op
