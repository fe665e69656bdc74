#pragma once

#include "process.h"
#include "sampled_blocks.h"

#pragma GCC visibility push(hidden)

// Each byte is as likely as any other to make its block a sample, so the distance to the next is
// exponential, and the recorder knows from a block's size how many it stands for.
namespace op::heap {

void start_sampling();  // for a new thread
void take_sample(const void* block, size_t size);
// True if the recorder was told.
bool tell_if_sampled(const void* block, uint16_t flags);

inline void add_to_total(std::atomic<uint64_t>& total, uint64_t amount) {
  if (thread.shares_totals) [[unlikely]] {
    total.fetch_add(amount, std::memory_order_relaxed);
  } else {
    total.store(total.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }
}

// `call` gives a new block of that size, or null.
template <typename Call>
__attribute__((always_inline)) inline void* allocate(size_t size, Call call) {
  if (!is_programs_call()) return call();
  thread.inside = true;
  void* block = call();
  if (block != nullptr) [[likely]] {
    add_to_total(thread.totals->calls, 1);
    add_to_total(thread.totals->bytes, size);
    const uint64_t distance = size + (size == 0 ? 1 : 0);
    if (__builtin_sub_overflow(thread.until_sample, distance, &thread.until_sample)) [[unlikely]] {
      take_sample(block, size);
    }
  }
  thread.inside = false;
  return block;
}

__attribute__((always_inline)) inline void release(void* block) {
  if (is_early(block)) [[unlikely]] {
    return;
  }
  if (may_be_sampled(block)) [[unlikely]] {
    tell_if_sampled(block, 0);
  }
  next.free(block);
}

}  // namespace op::heap

#pragma GCC visibility pop
