#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "daemon/collect/collector.h"
#include "libop/base/error.h"
#include "libop/events/catalog.h"

namespace op {

inline constexpr uint64_t kFlatRateHz = 4000;
inline constexpr uint64_t kLightRateHz = 1000;  // with DWARF stacks, or for Python

inline constexpr uint32_t kDefaultStackCopyBytes = 32 * 1024;
// A whole record must fit the 16-bit size in its header.
inline constexpr uint32_t kMaxStackCopyBytes = 63 * 1024;

enum class Scope {
  command,  // a HeldChild and its descendants
  process,  // running processes, with their threads and the children that they start from now on
  system,
};

class ProbeCatalog;

struct RecorderSettings {
  Scope scope = Scope::system;
  std::vector<pid_t> pids;       // a command has one, and the system none
  bool sample_from_exec = true;  // for a command; otherwise sampling waits for resume()
  // Sample whole CPUs and keep the samples of that command or process. It needs privilege.
  bool cpu_wide = false;

  std::vector<Event> events;  // from select_sampling_events
  uint64_t frequency_hz = 0;  // not 0: the rate of every event that has no COUNT
  // Otherwise the rate of cycles and CPU_CLOCK without a COUNT. Small rings may lower it.
  // 0 leaves them the count that they have.
  uint64_t default_rate_hz = kFlatRateHz;
  bool precise = false;
  std::shared_ptr<ProbeCatalog> probes;  // the functions whose calls are counted, if any

  // Set: profile the heap, with this mean interval in bytes. 0 adapts it to the program.
  std::optional<uint64_t> heap_interval;

  UnwindMethod unwind = UnwindMethod::none;
  bool frame_chain = false;  // with dwarf, also the kernel's chain of the user's frame pointers
  uint32_t stack_copy_bytes = 0;  // 0 is the default
  uint32_t max_depth = kMaxStackDepth;
  bool python = false;  // read the frames of CPython from its memory

  // With neither, kernel symbols come from /proc/kallsyms.
  bool no_vmlinux = false;
  std::string vmlinux;

  std::vector<std::string> image_filter;  // real paths; empty keeps everything

  // For each CPU's ring; 0 is the default. Sizes are rounded up to a power of two.
  uint64_t ring_bytes = 0;
  uint64_t ring_samples = 0;       // the same, in samples
  uint64_t watershed_samples = 0;  // the room that is left when the recorder is woken

  uint64_t bucket_ns = 10 * kMillisecondNs;
  uint64_t flush_interval_ns = 10 * kSecondNs;
  uint64_t first_flush_ns = 0;  // 0: after a whole interval

  bool samples_cpus() const { return scope == Scope::system || cpu_wide; }
  Scope event_scope() const { return cpu_wide ? Scope::system : scope; }  // that they are opened in
  bool starts_sampling() const { return scope == Scope::command && sample_from_exec; }
  // `stack_copy_bytes` as a perf event takes it, or `usual` if none was asked for.
  uint32_t perf_stack_bytes(uint32_t usual) const;
};

// WALL_CLOCK is of no use without stacks, so it turns them on. Call it once the events are known.
void add_implied_stacks(RecorderSettings& settings);

// Opens an event as a recording of that scope does.
TrialOpen trial_for(Scope scope);

// The events that --events lists name on this machine, or the default one, with a notice if that
// has to be CPU_CLOCK. Throws for one that is unknown or cannot be sampled here.
std::vector<Event> select_sampling_events(const std::vector<std::string>& lists, Scope scope,
                                          const Notify& notify);

}  // namespace op
