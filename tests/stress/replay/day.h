#pragma once

#include "libop/base/files/files.h"
#include "tests/stress/replay/script.h"

namespace op::stress {

// Writes what a daemon would have flushed and compacted over the last day, as four programs ran
// the functions of `table`.
void record_a_day(const Path& session_dir, const FunctionTable& table, uint64_t samples_per_second);

}  // namespace op::stress
