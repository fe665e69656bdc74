#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <cstdint>

namespace op {

// Gives how many bytes it copied: fewer if the task's memory ends first, and none if it may not be
// read. A process whose first thread has ended can be read only through another.
inline size_t copy_from_task(int32_t task, uint64_t address, void* out, size_t size) {
  const iovec ours{out, size};
  const iovec theirs{reinterpret_cast<void*>(address), size};
  const ssize_t copied = process_vm_readv(task, &ours, 1, &theirs, 1, 0);
  return copied > 0 ? static_cast<size_t>(copied) : 0;
}

}  // namespace op
