#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/events/cpu/cpu_events.h"
#include "libop/events/cpu/pfm.h"

namespace op {

// Looks a name up in each place that has events, and reads each place only when it must.
class EventSources {
 public:
  using DetectPmus = std::function<std::vector<pfm::DetectedPmu>()>;

  explicit EventSources(const Path& root);
  // `detect` is asked about cores that no table knows.
  EventSources(Path root, DetectPmus detect) : root_(std::move(root)), detect_(std::move(detect)) {}
  explicit EventSources(const CpuModel& absent_cpu);

  // False for a CPU that was chosen by its type.
  bool is_this_machine() const { return !root_.empty(); }
  const Path& root() const { return root_; }
  const CpuInfo& cpu() const;
  const CpuTable& table() const { return *cores().front().model.table; }
  // False for a CPU of another architecture.
  bool is_known_to_libpfm() const;
  // A table knows the CPU, but the installed libpfm4 does not.
  bool needs_newer_libpfm() const;
  bool kernel_has_core_pmu() const;
  // The core PMUs, if there are several.
  std::vector<SysfsPmu> hybrid_pmus() const;

  // The core PMU that `encoding` gives a raw code to; null for any other kind of event.
  const SysfsPmu* core_pmu_of(const Encoding& encoding) const;
  bool libpfm_has_code(const Encoding& encoding) const;

  std::optional<EventDefinition> find(std::string_view name) const;
  // Everything but tracepoints, which are thousands.
  std::vector<std::string> names() const;

 private:
  const std::vector<SysfsPmu>& pmus() const;
  const std::vector<CoreType>& cores() const;
  std::vector<CoreType> recognise_cores() const;

  Path root_;
  DetectPmus detect_;
  mutable std::optional<CpuInfo> cpu_;
  mutable std::optional<std::vector<SysfsPmu>> pmus_;
  mutable std::vector<CoreType> cores_;
};

}  // namespace op
