#pragma once

#include <optional>

#include "daemon/collect/collector.h"

namespace op {

// The stack of a sample that was taken at a function's entry: the function and its caller, or with
// unwinding all the callers. Nothing where Collector::trace() gives nothing.
std::optional<KeptStack> trace_call(const Sample& sample, Architecture machine, UnwindMethod method,
                                    Collector& collector);

}  // namespace op
