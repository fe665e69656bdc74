#include "libop/base/program/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace op {

void tune_heap_for_short_run() {
#ifdef __GLIBC__
  constexpr int kHugeHeapBytes = 256 << 20;  // address space only, until it is used
  // Larger blocks go back to the kernel when they are freed.
  constexpr int kLargestHeapBlock = 6 << 20;
  constexpr int kDefaultTopPad = 128 << 10;
  mallopt(M_MMAP_THRESHOLD, kLargestHeapBlock);
  mallopt(M_TRIM_THRESHOLD, 2 * kHugeHeapBytes);

  // One allocation that does not fit makes the heap grow by the whole padding.
  char* const old_end = static_cast<char*>(sbrk(0));
  mallopt(M_TOP_PAD, kHugeHeapBytes);
  void* volatile block = std::malloc(size_t{2} * kDefaultTopPad);
  std::free(block);
  mallopt(M_TOP_PAD, kDefaultTopPad);
  char* const new_end = static_cast<char*>(sbrk(0));

  char* const start = old_end - reinterpret_cast<uintptr_t>(old_end) % getpagesize();
  if (new_end > old_end) madvise(start, new_end - start, MADV_HUGEPAGE);
#endif
}

}  // namespace op
