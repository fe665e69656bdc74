#pragma once

#include <array>
#include <atomic>
#include <cstdint>

// The shared memory through which the shims of a command's processes tell the recorder of their
// heaps. It is a System V segment, so a program holds no descriptor that it could close. The
// recorder trusts nothing in it.
namespace op::heap {

inline constexpr char kShimName[] = "libopheap.so";
inline constexpr char kExchangeVariable[] = "OPROFILE_HEAP";  // SEGMENT_ID:TOKEN, in decimal

inline constexpr char kTimeNamespaceFile[] = "/proc/self/ns/time";

// The callee-saved registers, the stack pointer and the program counter, numbered as by perf.
#if defined(__aarch64__)
inline constexpr uint64_t kRegisterMask = 0x1fff80000;
inline constexpr size_t kRegisterCount = 14;
inline constexpr size_t kPcIndex = 13;
#else
inline constexpr uint64_t kRegisterMask = 0xf001c2;
inline constexpr size_t kRegisterCount = 8;
inline constexpr size_t kPcIndex = 3;
#endif
inline constexpr size_t kSpIndex = kPcIndex - 1;

enum class RecordKind : uint16_t {
  start = 1,  // a program has loaded the shim
  // These have a Capture.
  block,
  mapping,
  moved_mapping,  // counts only if the thread's last `unmap` with kMayFail found something
  // These are written before the memory is given back, so no later use of it can overtake them.
  free,
  unmap,
  undo,  // the thread's last record with kMayFail did not come true
};

inline constexpr uint16_t kMayFail = 1;
inline constexpr uint16_t kHeld = 2;  // the thread waits for the record to be read, up to kHoldNs
inline constexpr uint16_t kStackFilled = 4;  // there may be more stack than was copied
inline constexpr uint64_t kHoldNs = 1'000'000'000;

struct RecordHead {
  uint32_t bytes = 0;  // of the whole record: a multiple of 8
  RecordKind kind{};
  uint16_t flags = 0;
  int32_t pid = 0;
  int32_t tid = 0;
  uint64_t time_ns = 0;  // CLOCK_MONOTONIC
  uint64_t address = 0;
  uint64_t size = 0;
};

// The rest of the record is the stack, from its pointer up.
struct Capture {
  uint64_t interval = 1;  // the mean under which the block was chosen; 1 if it was certain to be
  std::array<uint64_t, kRegisterCount> registers{};
};

inline constexpr uint32_t kMostStackBytes = 64 << 10;
inline constexpr uint32_t kMostRecordBytes = sizeof(RecordHead) + sizeof(Capture) + kMostStackBytes;
inline constexpr uint64_t kLaneBytes = 512 << 10;
inline constexpr size_t kCacheLinePair = 128;

// A ring that one thread at a time writes. A record shows only once it is whole, so a writer may
// be killed or stopped at any point and hold up nothing but this lane.
struct Lane {
  alignas(kCacheLinePair) std::atomic<int32_t> writer;  // its tid, or 0
  std::atomic<uint64_t> head;
  alignas(kCacheLinePair) std::atomic<uint64_t> tail;
  // A record starts at its position modulo kLaneBytes, and is never split.
  alignas(kCacheLinePair) std::array<char, kLaneBytes + kMostRecordBytes> data;
};

// One thread's counts, added to those of its earlier owners. They outlast a crash.
struct alignas(kCacheLinePair) Totals {
  std::atomic<uint64_t> calls;
  std::atomic<uint64_t> bytes;
  std::atomic<int32_t> owner;  // a tid, or 0; the recorder clears it once the thread has gone
};

enum class Phase : uint32_t { paused, sampling, over };

struct Exchange {
  // The recorder writes these.
  uint64_t token;
  uint64_t time_namespace;  // its inode, or 0; a process in another has another clock
  int32_t recorder_pid;
  uint32_t stack_bytes;         // the most to copy
  uint32_t holds_interpreters;  // not 0: an interpreter's threads wait while their frames are read
  std::atomic<Phase> phase;
  std::atomic<uint64_t> interval;

  // A futex that goes up whenever the recorder has looked at the lanes or made room.
  alignas(kCacheLinePair) std::atomic<uint32_t> progress;
  std::atomic<uint32_t> has_waiters;
  std::atomic<uint32_t> stalled_at;  // while it equals `progress`, nobody waits for room

  alignas(kCacheLinePair) std::atomic<uint32_t> is_called;  // since the recorder last looked
  std::atomic<uint32_t> calls;                              // a futex that wakes it
  std::atomic<uint64_t> lost_samples;
  std::atomic<uint64_t> lost_frees;
  std::atomic<uint32_t> totals_claims;

  std::array<Lane, 6> lanes;
  Totals shared_totals;  // of the threads that found none free
  std::array<Totals, 4096> totals;
};

}  // namespace op::heap
