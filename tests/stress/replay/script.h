#pragma once

#include <functional>
#include <string>
#include <vector>

#include "daemon/sources/kernel/sampling_plan.h"

namespace op::stress {

// A sample record, less the part of its stack copy that the kernel did not fill.
struct PackedSample {
  std::string head;
  std::string tail;
  size_t size = 0;  // in a ring
};

// What the process on each simulated CPU has mapped, and the samples that they take between them.
struct Script {
  std::vector<ProcessSnapshot::Region> regions;  // the program first
  std::function<PackedSample&(uint64_t number)> sample;
  uint64_t length = 0;  // after this many, the samples repeat
};

// The real samples of the busiest process that `command` starts.
Script capture(const SamplingPlan& plan, const std::vector<std::string>& command);

// A binary made from workloads/functions.S.
struct FunctionTable {
  std::string path;
  uint64_t offset = 0;  // of the first function
  uint64_t functions = 0;
};
inline constexpr uint64_t kFunctionBytes = 32;

// Call chains through those functions, all different and in no order. At most a million.
Script invent_stacks(const SamplingPlan& plan, const FunctionTable& table, uint64_t stacks);

inline perf_event_attr attr_of(const SamplingPlan& plan) {
  const PlannedEvent& planned = plan.events().at(0);
  return plan.sampling_attr(planned, planned.event.encodings.at(0));
}

}  // namespace op::stress
