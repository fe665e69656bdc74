#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "libop/base/task_records.h"
#include "libop/base/word_view.h"

// The kernel's records, decoded. Every view points into the bytes that were decoded.
namespace op {

struct SampleRecord {
  int32_t pid = -1;
  int32_t tid = -1;
  int32_t cpu = -1;
  CpuMode mode = CpuMode::user;
  RuntimeAddress address;
  uint64_t period = 1;              // the record's own, else the event's fixed one
  WordView call_chain;              // innermost first, with the PERF_CONTEXT_* markers
  bool user_chain_is_lost = false;  // it was deferred, and never came
  std::string_view raw;             // a BPF program's data; read only if there are registers too

  uint64_t register_abi = 0;   // PERF_SAMPLE_REGS_ABI_*; 0 for a task with no user side
  uint64_t register_mask = 0;  // `registers` has a word for each bit, lowest first
  WordView registers;
  std::string_view stack;     // from the user stack pointer up: the part that could be copied
  bool stack_filled = false;  // the copy stopped at the size asked for, so there may be more
};

// From Linux 6.19, which <linux/perf_event.h> may not know. A call chain may end in this marker and
// a cookie, and a later record with that cookie then has its user frames.
inline constexpr uint64_t kContextUserDeferred = -uint64_t{640};
inline constexpr uint32_t kRecordCallChainDeferred = 22;

struct DeferredChainRecord {
  uint64_t cookie = 0;
  WordView addresses;  // innermost first, with no markers
};

// LOST and LOST_SAMPLES.
struct LostRecord {
  uint64_t count = 0;
  bool ring_overflow = true;  // false for LOST_SAMPLES
};

// A thread has got a CPU, or left it. Its event must have PERF_SAMPLE_TID.
struct SwitchRecord {
  int32_t tid = -1;
  bool is_out = false;
  bool is_preempted = false;  // it left, but could have run on
};

struct ThrottleRecord {};
struct OtherRecord {};  // of a type that a profile has no use for
struct MalformedRecord {};

struct Record {
  uint64_t time_ns = 0;  // 0 if it carries none
  std::variant<OtherRecord, MalformedRecord, SampleRecord, MappingRecord, NameRecord, ForkRecord,
               ExitRecord, LostRecord, ThrottleRecord, DeferredChainRecord, SwitchRecord>
      body;
};

}  // namespace op
