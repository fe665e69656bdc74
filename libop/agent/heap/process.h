#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "wire.h"

#define OP_EXPORT __attribute__((visibility("default")))
#pragma GCC visibility push(hidden)

// The shim runs inside other people's programs, at any point of their lives. It takes no lock that
// another of its calls could wait for, allocates nothing, and has no destructor.
namespace op::heap {

// The definitions that the shim hides.
struct NextFunctions {
  void* (*malloc)(size_t);
  void* (*calloc)(size_t, size_t);
  void* (*realloc)(void*, size_t);
  void (*free)(void*);
  void* (*memalign)(size_t, size_t);
  void* (*aligned_alloc)(size_t, size_t);
  int (*posix_memalign)(void**, size_t, size_t);
  void* (*valloc)(size_t);
  void* (*pvalloc)(size_t);
  void* (*mmap)(void*, size_t, int, int, int, off_t);
  int (*munmap)(void*, size_t);
  void* (*mremap)(void*, size_t, size_t, int, ...);
};
extern NextFunctions next;

// An executable or a library.
struct LoadedObject {
  uintptr_t start = 0;
  uintptr_t end = 0;
  const char* path = "";

  bool holds(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - start < end - start;
  }
};
LoadedObject object_at(const void* address);

struct ProcessState {
  Exchange* exchange = nullptr;         // null if nobody records
  std::atomic<int32_t>* pid = nullptr;  // the kernel clears it in the child of any kind of fork
  LoadedObject allocator;               // that has the next malloc
  uintptr_t first_thread = 0;           // its pthread_t
  bool has_next_functions = false;
  bool is_held = false;  // see Exchange::holds_interpreters
};
extern ProcessState process;

struct ThreadState {
  uint64_t until_sample = 0;  // bytes
  Totals* totals = nullptr;
  int32_t pid = -1;     // the rest is stale unless this is the process's
  bool inside = false;  // of the allocator or the shim, whose own calls are not the program's
  bool shares_totals = false;
  int32_t tid = 0;
  uint64_t interval = 0;  // that `until_sample` was drawn with
  uint64_t random = 0;
  uintptr_t stack_low = 0;  // the thread's stack can be read from here up
  bool found_stack_end = false;
};
extern constinit thread_local ThreadState thread;

// Sets up whatever is not, for the process and the thread. False if the thread is inside.
bool prepare_thread();

inline bool is_programs_call() {
  const bool is_ready = thread.pid == process.pid->load(std::memory_order_relaxed);
  if (is_ready && !thread.inside) [[likely]] {
    return true;
  }
  return prepare_thread();
}

// Whether there is anybody to tell.
inline bool is_followed() {
  return process.exchange != nullptr &&
         process.exchange->phase.load(std::memory_order_relaxed) != Phase::over;
}

class KeptErrno {
 public:
  KeptErrno() = default;
  KeptErrno(const KeptErrno&) = delete;
  ~KeptErrno() { errno = value_; }

 private:
  int value_ = errno;
};

// The dynamic linker may allocate while it looks for the next malloc.
extern std::array<char, 16 << 10> early_memory;
inline bool is_early(const void* block) {
  return reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(early_memory.data()) <
         early_memory.size();
}

}  // namespace op::heap

#pragma GCC visibility pop
