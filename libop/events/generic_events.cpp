#include "libop/events/generic_events.h"

#include <absl/strings/ascii.h>

#include "libop/base/text.h"

namespace op {
namespace {

struct SoftwareEvent {
  enum Nature { clock, any_mode, kernel_only };
  const char* name;
  const char* perf_names;
  perf_sw_ids id;
  Nature nature;
  uint64_t default_count;
  const char* description;
};

// The kernel's timer will not fire more often.
constexpr uint64_t kShortestTimerPeriodNs = 10'000;

constexpr SoftwareEvent kSoftwareEvents[] = {
    {kTimerEvent, "cpu-clock", PERF_COUNT_SW_CPU_CLOCK, SoftwareEvent::clock, 250'000,
     "Nanoseconds on a CPU, by the kernel's timer"},
    {"TASK_CLOCK", "task-clock", PERF_COUNT_SW_TASK_CLOCK, SoftwareEvent::clock, 250'000,
     "Nanoseconds that the task ran"},
    {"WALL_CLOCK", "", PERF_COUNT_SW_CPU_CLOCK, SoftwareEvent::clock, 1'000'000,
     "Nanoseconds that each thread ran or waited; for sampling only"},
    {"PAGE_FAULTS", "page-faults,faults", PERF_COUNT_SW_PAGE_FAULTS, SoftwareEvent::any_mode, 10,
     "Page faults"},
    {"MINOR_FAULTS", "minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN, SoftwareEvent::any_mode, 10,
     "Page faults served from memory"},
    {"MAJOR_FAULTS", "major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ, SoftwareEvent::any_mode, 1,
     "Page faults that waited for storage"},
    {"CONTEXT_SWITCHES", "context-switches,cs", PERF_COUNT_SW_CONTEXT_SWITCHES,
     SoftwareEvent::kernel_only, 1, "Times that a task left its CPU"},
    {"CPU_MIGRATIONS", "cpu-migrations,migrations", PERF_COUNT_SW_CPU_MIGRATIONS,
     SoftwareEvent::kernel_only, 1, "Times that a task moved to another CPU"},
    {"ALIGNMENT_FAULTS", "alignment-faults", PERF_COUNT_SW_ALIGNMENT_FAULTS,
     SoftwareEvent::any_mode, 1, "Unaligned accesses that the kernel had to complete"},
    {"EMULATION_FAULTS", "emulation-faults", PERF_COUNT_SW_EMULATION_FAULTS,
     SoftwareEvent::any_mode, 1, "Instructions that the kernel had to emulate"},
};

struct PortableEvent {
  const char* name;
  const char* perf_names;
  perf_type_id type;
  uint64_t config;
  uint64_t arm_code;  // the same event in Arm's architecture
  uint64_t default_count;
  const char* description;
};

constexpr uint64_t cache_reads(perf_hw_cache_id cache, perf_hw_cache_op_result_id result) {
  return static_cast<uint64_t>(cache) | uint64_t{PERF_COUNT_HW_CACHE_OP_READ} << 8 |
         static_cast<uint64_t>(result) << 16;
}
constexpr auto kCacheAccess = PERF_COUNT_HW_CACHE_RESULT_ACCESS;
constexpr auto kCacheMiss = PERF_COUNT_HW_CACHE_RESULT_MISS;

constexpr PortableEvent kPortableEvents[] = {
    {"CYCLES", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 0x11, 100'000,
     "CPU cycles while not halted"},
    {"INSTRUCTIONS", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 0x08, 1'000'000,
     "Instructions retired"},
    {"CACHE_REFERENCES", "cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES,
     0x04, 100'000, "Accesses to the cache that the kernel picks for this CPU"},
    {"CACHE_MISSES", "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 0x03, 10'000,
     "Those of CACHE_REFERENCES that missed"},
    {"L1D_LOADS", "L1-dcache-loads", PERF_TYPE_HW_CACHE,
     cache_reads(PERF_COUNT_HW_CACHE_L1D, kCacheAccess), 0x04, 1'000'000,
     "Loads from the first-level data cache"},
    {"L1D_MISSES", "L1-dcache-load-misses", PERF_TYPE_HW_CACHE,
     cache_reads(PERF_COUNT_HW_CACHE_L1D, kCacheMiss), 0x03, 10'000,
     "Loads that missed the first-level data cache"},
    {"L1I_MISSES", "L1-icache-load-misses", PERF_TYPE_HW_CACHE,
     cache_reads(PERF_COUNT_HW_CACHE_L1I, kCacheMiss), 0x01, 10'000,
     "Fetches that missed the first-level instruction cache"},
    {"LLC_LOADS", "LLC-loads", PERF_TYPE_HW_CACHE,
     cache_reads(PERF_COUNT_HW_CACHE_LL, kCacheAccess), 0x36, 10'000,
     "Loads from the last-level cache"},
    // Intel has an LLC_MISSES of its own, which counts stores too and takes the name there.
    {"LLC_MISSES", "", PERF_TYPE_HW_CACHE, cache_reads(PERF_COUNT_HW_CACHE_LL, kCacheMiss), 0x37,
     10'000, "Loads that missed the last-level cache"},
    {"LLC_LOAD_MISSES", "LLC-load-misses", PERF_TYPE_HW_CACHE,
     cache_reads(PERF_COUNT_HW_CACHE_LL, kCacheMiss), 0x37, 10'000,
     "Loads that missed the last-level cache"},
    {"DTLB_LOAD_MISSES", "dTLB-load-misses", PERF_TYPE_HW_CACHE,
     cache_reads(PERF_COUNT_HW_CACHE_DTLB, kCacheMiss), 0x05, 10'000,
     "Loads that missed the data TLB"},
    {"DTLB_MISSES", "", PERF_TYPE_HW_CACHE, cache_reads(PERF_COUNT_HW_CACHE_DTLB, kCacheMiss), 0x05,
     10'000, "Loads that missed the data TLB"},
    {"BRANCHES", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 0x21,
     200'000, "Branch instructions retired"},
    {"BRANCH_MISSES", "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 0x10,
     10'000, "Mispredicted branches"},
    {"STALLED_CYCLES_FRONTEND", "stalled-cycles-frontend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, 0x23, 1'000'000,
     "Cycles in which no instruction was ready to issue"},
    {"STALLED_CYCLES_BACKEND", "stalled-cycles-backend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND, 0x24, 1'000'000,
     "Cycles in which the execution units took no instruction"},
};

template <typename Table>
auto find_generic(const Table& table, std::string_view name) -> decltype(&table[0]) {
  for (const auto& entry : table) {
    if (same_name(entry.name, name)) return &entry;
    for (const std::string& spelling : split(entry.perf_names)) {
      if (same_name(spelling, name)) return &entry;
    }
  }
  return nullptr;
}

template <typename Table>
std::vector<std::string> generic_names(const Table& table) {
  std::vector<std::string> names;
  for (const auto& entry : table) names.emplace_back(entry.name);
  return names;
}

Encoding portable_on_core(const PortableEvent& entry, const SysfsPmu& core) {
  // Arm's driver learned to pick a PMU for a generic event only in Linux 6.6.
  if (core.name.starts_with("armv")) return core.encoding(entry.arm_code);
  Encoding encoding = core.encoding(uint64_t{core.type} << PERF_PMU_TYPE_SHIFT | entry.config);
  encoding.attr.type = entry.type;
  return encoding;
}

}  // namespace

std::vector<std::string> software_event_names() {
  return generic_names(kSoftwareEvents);
}

std::optional<EventDefinition> find_software_event(std::string_view name) {
  const SoftwareEvent* entry = find_generic(kSoftwareEvents, name);
  if (entry == nullptr) return std::nullopt;
  const bool is_clock = entry->nature == SoftwareEvent::clock;
  return fixed_definition({.name = entry->name,
                           .description = entry->description,
                           .unit = is_clock ? "nanoseconds" : "events",
                           .code = entry->id,
                           .count = entry->default_count,
                           .min_count = is_clock ? kShortestTimerPeriodNs : 1,
                           .is_clock = is_clock,
                           .kernel_only = entry->nature == SoftwareEvent::kernel_only},
                          {make_encoding(PERF_TYPE_SOFTWARE, entry->id)});
}

std::vector<std::string> portable_event_names() {
  return generic_names(kPortableEvents);
}

std::optional<EventDefinition> find_portable_event(std::string_view name,
                                                   const std::vector<SysfsPmu>& hybrid) {
  const PortableEvent* entry = find_generic(kPortableEvents, name);
  if (entry == nullptr) return std::nullopt;
  std::vector<Encoding> encodings;
  encodings.reserve(hybrid.size());
  for (const SysfsPmu& core : hybrid) encodings.push_back(portable_on_core(*entry, core));
  if (hybrid.empty()) encodings.push_back(make_encoding(entry->type, entry->config));
  const bool is_cycles = entry == &kPortableEvents[0];
  return fixed_definition({.name = entry->name,
                           .description = entry->description,
                           .code = entry->config,
                           .count = entry->default_count,
                           .min_count = is_cycles || entry->default_count > 100'000 ? 3000U : 500U,
                           .needs_pmu = true,
                           .is_clock = is_cycles},
                          std::move(encodings));
}

std::optional<EventDefinition> find_raw_event(std::string_view name,
                                              const std::vector<SysfsPmu>& hybrid) {
  std::string spelling = absl::AsciiStrToLower(std::string(name));
  if (!spelling.starts_with('r')) return std::nullopt;
  const auto code = parse_number(spelling.substr(spelling.starts_with("r0x") ? 3 : 1), 16);
  if (!code) return std::nullopt;
  std::vector<Encoding> encodings;
  encodings.reserve(hybrid.size());
  for (const SysfsPmu& core : hybrid) encodings.push_back(core.encoding(*code));
  if (hybrid.empty()) encodings.push_back(make_encoding(PERF_TYPE_RAW, *code));
  return fixed_definition({.name = std::move(spelling),
                           .description = "Raw hardware event",
                           .code = *code,
                           .count = 100'000,
                           .min_count = 500,
                           .needs_pmu = true},
                          std::move(encodings));
}

}  // namespace op
