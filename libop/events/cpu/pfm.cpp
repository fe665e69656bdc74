#include "libop/events/cpu/pfm.h"

#include <perfmon/pfmlib.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "libop/base/error.h"
#include "libop/base/program/shared_library.h"
#include "libop/base/text.h"

namespace op::pfm {
namespace {

// pfm_perf_encode_arg_t. Its header brings a private copy of <linux/perf_event.h>, which cannot
// share a translation unit with the real one.
struct PerfEncodeArgument {
  perf_event_attr* attr = nullptr;
  char** full_name = nullptr;
  size_t size = sizeof(PerfEncodeArgument);
  int index = 0;
  int cpu = 0;
  int flags = 0;
  int padding = 0;
};

// libpfm4 takes its settings from the environment, which a profiled command must get unchanged.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    assign(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { assign(old_ ? old_->c_str() : nullptr); }

 private:
  void assign(const char* value) const { value ? setenv(name_, value, 1) : unsetenv(name_); }

  const char* name_;
  std::optional<std::string> old_;
};

// Relocating its tables takes 2 MB, and the portable and software events do not need them.
const SharedLibrary& libpfm() {
  static const SharedLibrary library("libpfm.so.4", "libpfm4");
  return library;
}

void initialise_once() {
  static const pfm_err_t status = [] {
    const ScopedVariable absent_models("LIBPFM_ENCODE_INACTIVE", "1");
    const ScopedVariable no_forced_model("LIBPFM_FORCE_PMU", nullptr);
    // Its generic PMU would read every tracepoint.
    const ScopedVariable no_generic_pmu("LIBPFM_DISABLED_PMUS", "perf");
    return FUNCTION_IN(libpfm(), pfm_initialize)();
  }();
  if (status != PFM_SUCCESS)
    fail("cannot initialise libpfm4: {}", FUNCTION_IN(libpfm(), pfm_strerror)(status));
}

// The installed library may have more than the PFM_PMU_MAX of the header that we were built with.
const std::vector<pfm_pmu_info_t>& core_pmus() {
  static const std::vector<pfm_pmu_info_t> pmus = [] {
    initialise_once();
    // Its C interface takes an enum, whose range in C++ ends with the header's last value.
    using GetPmuInfo = pfm_err_t (*)(int, pfm_pmu_info_t*);
    const auto get_info = std::bit_cast<GetPmuInfo>(FUNCTION_IN(libpfm(), pfm_get_pmu_info));
    std::vector<pfm_pmu_info_t> all;
    for (int id = PFM_PMU_NONE + 1;; ++id) {
      pfm_pmu_info_t info{.size = sizeof(info)};
      const pfm_err_t status = get_info(id, &info);
      if (status == PFM_ERR_INVAL) return all;
      if (status == PFM_SUCCESS && info.type == PFM_PMU_TYPE_CORE) all.push_back(info);
    }
  }();
  return pmus;
}

const pfm_pmu_info_t* find_pmu(const std::string& name) {
  if (name.empty()) return nullptr;
  for (const pfm_pmu_info_t& info : core_pmus()) {
    if (name == info.name) return &info;
  }
  return nullptr;
}

std::vector<pfm_event_info_t> events_of(const std::string& pmu) {
  const pfm_pmu_info_t* info = find_pmu(pmu);
  if (info == nullptr) return {};
  std::vector<pfm_event_info_t> events;
  for (int index = info->first_event; index != -1;
       index = FUNCTION_IN(libpfm(), pfm_get_event_next)(index)) {
    pfm_event_info_t event{.size = sizeof(event)};
    if (FUNCTION_IN(libpfm(), pfm_get_event_info)(index, PFM_OS_NONE, &event) == PFM_SUCCESS)
      events.push_back(event);
  }
  return events;
}

std::optional<perf_event_attr> kernel_encoding(const std::string& text) {
  perf_event_attr attr{};
  PerfEncodeArgument argument{.attr = &attr};
  const int status = FUNCTION_IN(libpfm(), pfm_get_os_event_encoding)(
      text.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
  return status == PFM_SUCCESS ? std::optional(attr) : std::nullopt;
}

std::optional<uint32_t> kernel_type_of(const std::string& pmu) {
  for (const pfm_event_info_t& event : events_of(pmu)) {
    if (const auto attr = kernel_encoding(pmu + "::" + event.name)) return attr->type;
  }
  return std::nullopt;
}

std::string tidy_description(const char* text) {
  std::string line;
  for (const std::string& word : split(text ? text : "", ' ')) {
    line += (line.empty() ? "" : " ") + std::string(trim(word));
  }
  if (line.ends_with('.')) line.pop_back();
  return line;
}

UnitMasks masks_of(const pfm_event_info_t& event) {
  UnitMasks masks;
  for (int i = 0; i < event.nattrs; ++i) {
    pfm_event_attr_info_t info{.size = sizeof(info)};
    if (FUNCTION_IN(libpfm(), pfm_get_event_attr_info)(event.idx, i, PFM_OS_NONE, &info) !=
        PFM_SUCCESS)
      continue;
    if (info.type != PFM_ATTR_UMASK) continue;
    masks.push_back({info.name, tidy_description(info.desc), info.code, info.is_dfl != 0});
  }
  return masks;
}

}  // namespace

std::vector<DetectedPmu> detected_core_pmus() {
  std::vector<DetectedPmu> detected;
  for (const pfm_pmu_info_t& info : core_pmus()) {
    // The "default" PMU is Intel's architectural subset, which the tables supply.
    if (info.is_present && !info.is_dfl) detected.push_back({info.name, kernel_type_of(info.name)});
  }
  return detected;
}

bool has_pmu(const std::string& pmu) {
  return find_pmu(pmu) != nullptr;
}

bool has_code(const std::string& pmu, uint64_t code) {
  const std::vector<pfm_event_info_t> events = events_of(pmu);
  return std::any_of(events.begin(), events.end(),
                     [&](const pfm_event_info_t& event) { return event.code == code; });
}

bool is_arm(const std::string& pmu) {
  return pmu.starts_with("arm") || pmu.starts_with("qcom");
}

std::vector<std::string> event_names(const std::string& pmu) {
  std::vector<std::string> names;
  for (const pfm_event_info_t& event : events_of(pmu)) names.emplace_back(event.name);
  return names;
}

std::optional<NativeEvent> find_event(const std::string& pmu, const std::string& name) {
  const std::vector<pfm_event_info_t> events = events_of(pmu);
  for (const pfm_event_info_t& event : events) {
    if (!same_name(event.name, name)) continue;
    NativeEvent found{pmu, event.name, tidy_description(event.desc), event.code, masks_of(event)};
    if (event.equiv == nullptr || !found.masks.empty()) return found;
    // A second name for an event may come without its masks.
    for (const pfm_event_info_t& original : events) {
      if (!same_name(original.name, event.equiv)) continue;
      found.name = original.name;
      found.masks = masks_of(original);
    }
    return found;
  }
  return std::nullopt;
}

std::optional<Config> encode(const NativeEvent& event, const UnitMasks& masks) {
  // libpfm4 4.13 overruns an array if it is given several dozen.
  constexpr size_t kMostMasks = 24;
  if (masks.size() > kMostMasks) return std::nullopt;
  // Later releases refuse to encode for an Arm core unless sysfs has a PMU of the name they expect.
  if (is_arm(event.pmu) && event.masks.empty()) return Config{event.code};
  std::string text = event.pmu + "::" + event.name;
  for (const UnitMask& mask : masks) text += ":" + mask.name;
  const auto attr = kernel_encoding(text);
  if (!attr) return std::nullopt;
  return Config{attr->config, attr->config1};
}

}  // namespace op::pfm
