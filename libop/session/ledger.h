#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace op {

// Where every sample went: received = attributed + the sum of `lost`. The names are stored and
// printed as they are; a reader must expect ones that it does not know.
struct Ledger {
  using Counters = std::map<std::string, uint64_t, std::less<>>;

  uint64_t received = 0;  // including those that the kernel reported as dropped
  uint64_t attributed = 0;
  Counters lost;
  Counters cut_stacks;    // attributed samples whose stack is under kTruncatedRoot, by cause
  Counters incidents;     // things that are not samples
  uint64_t cpu_ns = 0;    // the CPU time that the target really used; 0 if it is not known
  Counters unsampled_ns;  // the part of that without samples, by the causes in coverage.h

  uint64_t total_lost() const;
  uint64_t total_cut_stacks() const;
  uint64_t total_unsampled_ns() const;
  bool balances() const { return received == attributed + total_lost(); }

  // As if the samples that the image filter or the size limit removed had never come.
  Ledger without_intended_losses() const;

  Ledger& operator+=(const Ledger& other);
  bool operator==(const Ledger&) const = default;
};

// The counter's value, or 0.
uint64_t counter(const Ledger::Counters& counters, std::string_view name);

// Indented "name: number" lines, for logs and `opreport --stats`.
std::string format_ledger(const Ledger& ledger);

namespace loss {
inline constexpr char kRingOverflow[] = "ring buffer overflow";
// These samples still have counts, in the image "[unknown]", so that totals add up.
inline constexpr char kNoMapping[] = "no mapping";
inline constexpr char kFiltered[] = "outside the image filter";  // asked for, so no fault
inline constexpr char kOverload[] = "recorder overload";
inline constexpr char kTooManySwitches[] = "too many switches for the ring buffers";
inline constexpr char kMalformed[] = "malformed record";
inline constexpr char kWriteFailed[] = "write failed";
inline constexpr char kExpired[] = "removed by the size limit";
}  // namespace loss

namespace cut {
inline constexpr char kCopyTooShort[] = "stack copy too short";
inline constexpr char kNoUnwindInfo[] = "no unwind information";
inline constexpr char kBadFrame[] = "bad frame";
inline constexpr char kOtherStack[] = "callers on another stack";
inline constexpr char kLostInRuntime[] = "lost in a runtime";
inline constexpr char kTooDeep[] = "too deep";
inline constexpr char kOverload[] = "recorder overload";
inline constexpr char kUserFramesLost[] = "deferred frames missing";
inline constexpr char kSleepMissed[] = "waits that no look met";
inline constexpr char kSleeperForbidden[] = "sleepers that may not be read";
}  // namespace cut

namespace incident {
inline constexpr char kThrottled[] = "throttled by the kernel";
inline constexpr char kJitOverlap[] = "overlapping JIT map entries";
inline constexpr char kSwitchesLostUs[] = "microseconds without switch records";
// Samples of Python that have only their native frames.
inline constexpr char kPythonMovedOn[] = "Python stacks not read in time";
inline constexpr char kPythonTorn[] = "Python stacks that failed their checks";
inline constexpr char kPythonMisfit[] = "Python stacks that did not fit the native one";
inline constexpr char kPythonUnreadable[] = "Python stacks that could not be read";
}  // namespace incident

}  // namespace op
