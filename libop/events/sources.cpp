#include "libop/events/sources.h"

#include <algorithm>

#include "libop/events/generic_events.h"
#include "libop/events/tracepoints.h"

namespace op {
namespace {

#if defined(__aarch64__) || defined(__arm__)
constexpr bool kIsArm = true;
#else
constexpr bool kIsArm = false;
#endif

// A core that no table knows takes the PMU that libpfm4 finds for it, if that is beyond doubt.
void adopt_detected_pmus(std::vector<CoreType>& cores, const EventSources::DetectPmus& detect) {
  for (CoreType& core : cores) {
    if (!core.model.pmu.empty()) continue;
    std::vector<pfm::DetectedPmu> candidates = detect();
    std::erase_if(candidates, [&](const pfm::DetectedPmu& found) {
      const auto uses_it = [&](const CoreType& other) { return other.model.pmu == found.name; };
      return (core.pmu && found.kernel_type != core.pmu->type) ||
             std::any_of(cores.begin(), cores.end(), uses_it);
    });
    if (candidates.size() == 1) core.model.pmu = candidates[0].name;
  }
}

}  // namespace

// libpfm4 can look only at the real machine.
EventSources::EventSources(const Path& root)
    : EventSources(root, root == "/" ? pfm::detected_core_pmus : DetectPmus()) {}

EventSources::EventSources(const CpuModel& absent_cpu)
    : cpu_(CpuInfo{absent_cpu.table->type, absent_cpu.table->name}),
      pmus_(std::in_place),
      cores_{{absent_cpu, std::nullopt}} {}

const CpuInfo& EventSources::cpu() const {
  if (!cpu_) cpu_ = this_cpu(root_);
  return *cpu_;
}

const std::vector<SysfsPmu>& EventSources::pmus() const {
  if (!pmus_) pmus_ = read_sysfs_pmus(root_);
  return *pmus_;
}

bool EventSources::is_known_to_libpfm() const {
  const CpuModel& model = cores().front().model;
  // An Arm table's fallbacks are portable events, which any architecture would find.
  if (pfm::is_arm(model.pmu) && !kIsArm) return pfm::has_pmu(model.pmu);
  return find(table().cycles).has_value();
}

bool EventSources::needs_newer_libpfm() const {
  return std::any_of(cores().begin(), cores().end(), [](const CoreType& core) {
    return !core.model.pmu.empty() && !pfm::has_pmu(core.model.pmu);
  });
}

bool EventSources::kernel_has_core_pmu() const {
  return std::any_of(pmus().begin(), pmus().end(), [](const SysfsPmu& pmu) { return pmu.is_core; });
}

std::vector<SysfsPmu> EventSources::hybrid_pmus() const {
  std::vector<SysfsPmu> hybrid = pmus();
  std::erase_if(hybrid, [](const SysfsPmu& pmu) { return !pmu.is_core || pmu.cpus.empty(); });
  std::sort(hybrid.begin(), hybrid.end(),
            [](const SysfsPmu& a, const SysfsPmu& b) { return a.cpus < b.cpus; });
  return hybrid;
}

const SysfsPmu* EventSources::core_pmu_of(const Encoding& encoding) const {
  for (const SysfsPmu& pmu : pmus()) {
    const bool is_by_default = encoding.pmu.empty() && encoding.attr.type == PERF_TYPE_RAW;
    if (pmu.is_core && (is_by_default || encoding.attr.type == pmu.type)) return &pmu;
  }
  return nullptr;
}

bool EventSources::libpfm_has_code(const Encoding& encoding) const {
  return std::any_of(cores().begin(), cores().end(), [&](const CoreType& core) {
    return (!core.pmu || core.pmu->name == encoding.pmu) &&
           pfm::has_code(core.model.pmu, encoding.attr.config);
  });
}

const std::vector<CoreType>& EventSources::cores() const {
  if (!cores_.empty()) return cores_;
  cores_ = recognise_cores();
  if (detect_) adopt_detected_pmus(cores_, detect_);
  return cores_;
}

std::vector<CoreType> EventSources::recognise_cores() const {
  const CpuTables& tables = CpuTables::built_in();
  const CpuSignature first = first_processor(root_).signature;
  const std::vector<SysfsPmu> hybrid = hybrid_pmus();
  if (hybrid.empty()) return {{tables.recognise(first), std::nullopt}};

  std::vector<CoreType> cores;
  const auto processors = parse_cpuinfo(try_read_file(root_ / "proc/cpuinfo").value_or(""));
  for (const SysfsPmu& pmu : hybrid) {
    const auto own = std::find_if(processors.begin(), processors.end(), [&](const Processor& p) {
      return std::count(pmu.cpus.begin(), pmu.cpus.end(), p.number) > 0;
    });
    // Of a core type that is wholly offline, only the vendor is known.
    const CpuSignature signature =
        own != processors.end() ? own->signature : CpuSignature{.vendor = first.vendor};
    cores.push_back({tables.recognise(signature, pmu.name), pmu});
  }
  return cores;
}

std::optional<EventDefinition> EventSources::find(std::string_view name) const {
  if (auto software = find_software_event(name)) return software;
  if (name.find(':') != std::string_view::npos) {
    return is_this_machine() ? find_tracepoint(root_, name) : std::nullopt;
  }
  if (auto own = find_cpu_event(cores(), name)) return own;
  if (auto portable = find_portable_event(name, hybrid_pmus())) return portable;
  if (auto listed = find_sysfs_event(pmus(), name)) return listed;
  return find_raw_event(name, hybrid_pmus());
}

std::vector<std::string> EventSources::names() const {
  std::vector<std::string> all;
  const auto add = [&](const std::vector<std::string>& more) {
    for (const std::string& name : more) {
      if (std::find(all.begin(), all.end(), name) == all.end()) all.push_back(name);
    }
  };
  for (const CoreType& core : cores()) add(cpu_event_names(core.model));
  add(portable_event_names());
  add(software_event_names());
  add(sysfs_event_names(pmus()));
  return all;
}

}  // namespace op
