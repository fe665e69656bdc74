#pragma once

#include <cstdint>

namespace op::heap {

// The kernel's own CLOCK_MONOTONIC. The C library's may be hidden by one that lies or allocates,
// as libfaketime's does.
void find_clock();
uint64_t now_ns();

}  // namespace op::heap
