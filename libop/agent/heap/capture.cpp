#include "capture.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "lanes.h"
#include "process.h"

// glibc's. Weak, so that a program on another C library still starts.
extern "C" __attribute__((weak)) void* __libc_stack_end;  // NOLINT(bugprone-reserved-identifier)

namespace op::heap {
namespace {

using CapturedRegisters = std::array<uint64_t, kRegisterCount>;

constexpr uintptr_t kSmallestPage = 4096;
// The kernel maps nothing else this near to the top of the first thread's stack.
constexpr uintptr_t kDeepestStack = 64 << 20;
// A thread may have no guard page, and what lies under its stack may be unmapped later. So only the
// top is taken to be its own.
constexpr uintptr_t kDeepestThreadStack = 64 << 10;

__attribute__((always_inline)) inline void read_registers(CapturedRegisters& registers) {
#if defined(__aarch64__)
  asm volatile(
      "stp x19, x20, [%0]\n stp x21, x22, [%0, 16]\n stp x23, x24, [%0, 32]\n"
      "stp x25, x26, [%0, 48]\n stp x27, x28, [%0, 64]\n stp x29, x30, [%0, 80]\n"
      "mov x16, sp\n adr x17, .\n stp x16, x17, [%0, 96]"
      :
      : "r"(registers.data())
      : "x16", "x17", "memory");
#else
  asm volatile(
      "mov %%rbx, (%0)\n mov %%rbp, 8(%0)\n mov %%rsp, 16(%0)\n"
      "lea (%%rip), %%rax\n mov %%rax, 24(%0)\n"
      "mov %%r12, 32(%0)\n mov %%r13, 40(%0)\n mov %%r14, 48(%0)\n mov %%r15, 56(%0)"
      :
      : "r"(registers.data())
      : "rax", "memory");
#endif
}

// Not memcpy, which a sanitizer would check.
void copy_words(char* to, uintptr_t from, size_t bytes) {
#if defined(__aarch64__)
  for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
    *reinterpret_cast<uint64_t*>(to + at) = *reinterpret_cast<const volatile uint64_t*>(from + at);
  }
#else
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
#endif
}

// The kernel reads the set before it finds that the request means nothing.
bool is_readable(uintptr_t address) {
  const KeptErrno kept;
  return syscall(SYS_rt_sigprocmask, -1, address, nullptr, sizeof(uint64_t)) != 0 &&
         errno == EINVAL;
}

// Where the thread's own stack ends, or 0 if `sp` may be on another: a coroutine's or a signal's.
uintptr_t top_of_own_stack(uintptr_t sp) {
  const uintptr_t self = pthread_self();
  if (self == process.first_thread) {
    const uintptr_t top = &__libc_stack_end != nullptr
                              ? reinterpret_cast<uintptr_t>(__libc_stack_end) + sizeof(void*)
                              : getauxval(AT_RANDOM);
    return top - sp < kDeepestStack ? top : 0;
  }
  // Any other thread's stack runs from its descriptor down to a guard page.
  if (self - sp >= kDeepestThreadStack) return 0;
  if (thread.stack_low == 0) thread.stack_low = self - self % kSmallestPage;
  while (thread.stack_low > sp && !thread.found_stack_end) {
    thread.found_stack_end = !is_readable(thread.stack_low - kSmallestPage);
    if (!thread.found_stack_end) thread.stack_low -= kSmallestPage;
  }
  return thread.stack_low <= sp ? self : 0;
}

// Nothing tells where such a stack ends, so the kernel copies as much as there is.
size_t copy_other_stack(char* to, uintptr_t sp, size_t bytes) {
  const KeptErrno kept;
  const iovec here{to, bytes};
  const iovec there{reinterpret_cast<void*>(sp), bytes};
  const long copied = syscall(SYS_process_vm_readv, thread.tid, &here, 1L, &there, 1L, 0L);
  if (copied > 0) return static_cast<size_t>(copied);
  bytes = std::min(bytes, kSmallestPage - sp % kSmallestPage);
  copy_words(to, sp, bytes);
  return bytes;
}

}  // namespace

__attribute__((noinline)) bool send_with_stack(RecordKind kind, const void* address, uint64_t size,
                                               uint64_t interval) {
  Exchange* exchange = process.exchange;
  if (exchange == nullptr || exchange->phase.load(std::memory_order_relaxed) != Phase::sampling) {
    return false;
  }
  CapturedRegisters registers;
  read_registers(registers);
  const uintptr_t sp = registers[kSpIndex];
  const uintptr_t top = top_of_own_stack(sp);
  const size_t most_bytes = std::min(exchange->stack_bytes, kMostStackBytes) / 8 * 8;
  size_t stack_bytes = top == 0 ? most_bytes : std::min(most_bytes, (top - sp) / 8 * 8);

  constexpr uint32_t kFixedBytes = sizeof(RecordHead) + sizeof(Capture);
  Draft draft(kFixedBytes + stack_bytes);
  if (!draft) {
    ++exchange->lost_samples;
    return false;
  }
  *reinterpret_cast<Capture*>(draft.body()) = {interval, registers};
  char* stack = draft.body() + sizeof(Capture);
  if (top == 0) {
    stack_bytes = copy_other_stack(stack, sp, stack_bytes) / 8 * 8;
  } else {
    copy_words(stack, sp, stack_bytes);
  }
  draft.send({.bytes = static_cast<uint32_t>(kFixedBytes + stack_bytes),
              .kind = kind,
              .flags = static_cast<uint16_t>((process.is_held ? kHeld : 0) |
                                             (stack_bytes == most_bytes ? kStackFilled : 0)),
              .address = reinterpret_cast<uintptr_t>(address),
              .size = size});
  return true;
}

}  // namespace op::heap
