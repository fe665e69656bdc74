#include "libop/events/catalog.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "libop/base/text.h"
#include "libop/events/event_spec.h"
#include "libop/events/generic_events.h"
#include "libop/events/sources.h"
#include "libop/events/tracepoints.h"
#include "libop/events/unit_masks.h"

namespace op {
namespace {

constexpr size_t kLongestEventSpec = 512;
constexpr char kNoPmuCause[] =
    "this machine has no hardware performance counters, as is usual in a virtual machine";

// Software events and Arm's counters accept a request for precision, and ignore it.
#if defined(__aarch64__) || defined(__arm__)
constexpr bool kHasPreciseSampling = false;
#else
constexpr bool kHasPreciseSampling = true;
#endif

bool is_permission_error(int error) {
  return error == EACCES || error == EPERM;
}

int try_encoding(const Event& event, const Encoding& encoding, const TrialOpen& trial) {
  // ocount says itself that it needs --system-wide.
  if (encoding.system_wide_only && encoding.attr.sample_period == 0) return 0;
  perf_event_attr attr = encoding.attr;
  attr.disabled = 1;
  const int error = trial(attr);
  if (!is_permission_error(error) || !event.needs_pmu || attr.exclude_kernel) return error;
  attr.exclude_kernel = attr.exclude_hv = 1;
  attr.exclude_user = 0;
  return trial(attr);
}

// Time in guests is counted wherever it can be. Apple's PMU cannot, and must be told so.
int fit_encoding(const Event& event, Encoding& encoding, const TrialOpen& trial) {
  const int error = try_encoding(event, encoding, trial);
  if (error != EOPNOTSUPP || !event.needs_pmu) return error;
  encoding.attr.exclude_guest = 1;
  if (try_encoding(event, encoding, trial) == 0) return 0;
  encoding.attr.exclude_guest = 0;
  return error;
}

// Empty if it is for the real open to diagnose.
std::string refusal_cause(const Event& event, const Encoding& encoding, int error) {
  const bool is_sampling = encoding.attr.sample_period != 0;
  if (error == EINVAL && encoding.pmu.starts_with("ibs_")) {
    return "this kernel offers AMD's IBS only for the whole system, and in both modes";
  }
  if (error == EOPNOTSUPP && is_sampling) return "its counter cannot interrupt to take samples";
  if (error == EINVAL && is_sampling && !event.needs_pmu) return "it can only be counted";
  if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV || error == EINVAL) {
    return fmt::format("this CPU or kernel does not have it ({})", std::strerror(error));
  }
  return {};
}

// Unset unless `encoding` gives a raw code to an Arm core.
std::optional<CodeSupport> support_on_arm(const EventSources& sources, const Encoding& encoding) {
  const SysfsPmu* pmu = sources.core_pmu_of(encoding);
  if (pmu == nullptr || !is_arm_core(*pmu)) return std::nullopt;
  constexpr uint64_t kEventField = 0xffff;  // the driver ignores the rest
  return arm_code_support(*pmu, encoding.attr.config & kEventField);
}

std::string event_label(const Event& event, const EventSpec& spec) {
  std::string label = event.name;
  if (const auto number = parse_decimal_or_hex(spec.mask)) {
    label += fmt::format(":0x{:x}", *number);
  } else if (!spec.mask.empty()) {
    label += ":" + spec.mask;
  }
  if (spec.modes_given) label += fmt::format(":{:d}:{:d}", spec.kernel, spec.user);
  return label;
}

void refuse_repeated_events(const std::vector<Event>& events) {
  for (auto event = events.begin(); event != events.end(); ++event) {
    const auto is_same = [&](const Event& other) {
      return other.full_spec() == event->full_spec();
    };
    if (std::any_of(events.begin(), event, is_same)) {
      throw Error(fmt::format("All events must be distinct.\n{} is given twice.", event->name))
          .verbatim();
    }
  }
}

}  // namespace

EventCatalog::EventCatalog(const Path& root) : sources_(std::make_unique<EventSources>(root)) {}
EventCatalog::EventCatalog(std::unique_ptr<EventSources> sources) : sources_(std::move(sources)) {}
EventCatalog::EventCatalog(EventCatalog&&) noexcept = default;
EventCatalog& EventCatalog::operator=(EventCatalog&&) noexcept = default;
EventCatalog::~EventCatalog() = default;

EventCatalog EventCatalog::for_cpu_type(std::string_view type) {
  const CpuModel model = CpuTables::built_in().by_type(type);
  if (model.table == nullptr) {
    std::vector<std::string> types;
    for (const CpuTable& table : CpuTables::built_in().all()) types.push_back(table.type);
    const auto guess = nearest(type, types);
    fail("unknown CPU type \"{}\"; {}`ophelp --list-cpu-types` shows them all", printable(type),
         guess ? fmt::format("did you mean {}? ", *guess) : "");
  }
  auto sources = std::make_unique<EventSources>(model);
  if (!sources->is_known_to_libpfm()) {
    fail("the events of {} are known only on a machine of its own architecture", model.table->type);
  }
  return EventCatalog(std::move(sources));
}

const CpuInfo& EventCatalog::cpu() const {
  return sources_->cpu();
}

std::string EventCatalog::advice_on_unknown(std::string_view spec) const {
  const std::string_view name = spec.substr(0, spec.find(':'));
  const std::string_view pair = spec.substr(0, spec.find(':', name.size() + 1));
  const bool is_here = sources_->is_this_machine();
  if (const auto guess = nearest(name, sources_->names())) {
    return fmt::format("Did you mean {}? ophelp lists the events.", *guess);
  }
  if (is_here && pair.size() > name.size() + 1 && !std::isdigit(pair[name.size() + 1] & 0xff)) {
    if (tracepoint_directory(sources_->root()).empty()) {
      return "If it is a tracepoint: that needs tracefs mounted on /sys/kernel/tracing, and the "
             "right to read it, which root has.";
    }
    if (const auto guess = nearest(pair, tracepoint_names(sources_->root()))) {
      return fmt::format("Did you mean {}?", *guess);
    }
  }
  if (sources_->needs_newer_libpfm() && (!is_here || sources_->kernel_has_core_pmu())) {
    return "The installed libpfm4 does not know this CPU; a newer one adds its events.";
  }
  if (is_here && !sources_->kernel_has_core_pmu()) {
    return fmt::format("ophelp lists the events. They are few because {}; {} measures time.",
                       kNoPmuCause, kTimerEvent);
  }
  return "ophelp lists the events, and ophelp --search=WORD finds one.";
}

Event EventCatalog::resolve(std::string_view text, EventUse use) const {
  if (text.size() > kLongestEventSpec) {
    fail("an event specification has at most {} characters", kLongestEventSpec);
  }
  std::string_view name = text.substr(0, text.find(':'));
  auto definition = sources_->find(name);
  if (!definition && name != text) {
    const std::string_view tracepoint = text.substr(0, text.find(':', name.size() + 1));
    definition = sources_->find(tracepoint);
    if (definition) name = tracepoint;
  }
  if (!definition) {
    throw Error(fmt::format("Cannot find event {}\n{}", printable(name), advice_on_unknown(text)))
        .verbatim();
  }

  const EventSpec spec = parse_event_fields(name, text.substr(name.size()), use);
  Event event = choose_unit_mask(*definition, spec.mask);
  if (use == EventUse::counting && event.name == "WALL_CLOCK") {
    fail("WALL_CLOCK cannot be counted; record it with operf --wall, or count TASK_CLOCK");
  }
  if (spec.count && *spec.count < event.min_count) {
    throw Error(fmt::format("Count {} for event {} is below the minimum {}", *spec.count,
                            event.name, event.min_count))
        .verbatim();
  }
  if (event.kernel_only && !spec.kernel) {
    fail("{} happens only in the kernel, so its KERNEL field must be 1", event.name);
  }
  if (use == EventUse::sampling) event.set_count(spec.count.value_or(event.count));
  event.count_given = spec.count.has_value();
  event.set_modes(spec.kernel, spec.user);
  event.modes_given = spec.modes_given;
  event.label = event_label(event, spec);
  return event;
}

std::vector<Event> EventCatalog::resolve_all(const std::vector<std::string>& lists,
                                             EventUse use) const {
  const std::vector<std::string> specs = split_event_lists(lists);
  if (specs.empty()) throw Error("No events given.").verbatim();
  if (specs.size() > kMaxEvents) {
    fail("{} events were given, and the limit is {}", specs.size(), kMaxEvents);
  }
  std::vector<Event> events;
  events.reserve(specs.size());
  for (const std::string& spec : specs) events.push_back(resolve(spec, use));
  refuse_repeated_events(events);
  return events;
}

std::vector<Event> EventCatalog::select(const std::vector<std::string>& lists, EventUse use,
                                        const TrialOpen& trial, const Notify& notify) const {
  const std::vector<std::string> specs = split_event_lists(lists);
  if (lists.empty() || (specs.size() == 1 && same_name(specs[0], "default"))) {
    return {default_event(use, trial, notify)};
  }
  std::vector<Event> events = resolve_all(specs, use);
  for (Event& event : events) {
    const std::string cause = fit_to_machine(event, trial);
    if (cause.empty()) continue;
    fail(
        "cannot {} {}: {}. {} measures time on any machine, and ophelp lists what else works here.",
        use == EventUse::sampling ? "sample" : "count", event.name, cause, kTimerEvent);
  }
  for (const Event& event : events) warn_of_gaps(event, notify);
  return events;
}

void EventCatalog::warn_of_gaps(const Event& event, const Notify& notify) const {
  if (!notify || !event.needs_pmu) return;
  for (const SysfsPmu& pmu : sources_->hybrid_pmus()) {
    const auto is_on_it = [&](const Encoding& encoding) { return encoding.pmu == pmu.name; };
    if (std::any_of(event.encodings.begin(), event.encodings.end(), is_on_it)) continue;
    notify(fmt::format("{} is not counted on the {} cores.", event.label, pmu.name));
  }
  const auto is_doubtful = [&](const Encoding& encoding) {
    return support_on_arm(*sources_, encoding) == CodeSupport::unknown &&
           !sources_->libpfm_has_code(encoding);
  };
  if (std::any_of(event.encodings.begin(), event.encodings.end(), is_doubtful)) {
    notify(fmt::format(
        "Neither the kernel nor libpfm4 lists {} for this core, so 0 may mean that it lacks it.",
        event.name));
  }
}

Event EventCatalog::default_event(EventUse use, const TrialOpen& trial,
                                  const Notify& notify) const {
  // The portable encoding first, which spares a machine without counters from starting libpfm4.
  Event probe = choose_unit_mask(*find_portable_event("CYCLES", sources_->hybrid_pmus()), "");
  if (use == EventUse::sampling) probe.set_count(probe.count);
  if (why_uncountable(probe, trial).empty()) {
    for (Event cycles : {cycles_event(use), resolve("CYCLES", use)}) {
      if (fit_to_machine(cycles, trial).empty()) return cycles;
    }
  }
  if (notify) {
    notify(fmt::format("No hardware cycle counter is available; using the {} timer.", kTimerEvent));
  }
  return resolve(kTimerEvent, use);
}

Event EventCatalog::cycles_event(EventUse use) const {
  const std::string& own = sources_->table().cycles;
  const auto definition = sources_->find(own);
  return resolve(definition && !definition->needs_mask() ? own : "CYCLES", use);
}

std::string EventCatalog::fit_to_machine(Event& event, const TrialOpen& trial) const {
  const auto is_absent = [&](const Encoding& encoding) {
    return event.needs_pmu && support_on_arm(*sources_, encoding) == CodeSupport::absent;
  };
  std::erase_if(event.encodings, is_absent);
  if (event.encodings.empty()) return "this CPU does not have it, and would always count 0";
  for (Encoding& encoding : event.encodings) {
    const int error = fit_encoding(event, encoding, trial);
    if (error == 0) continue;
    if (event.needs_pmu && !sources_->kernel_has_core_pmu()) return kNoPmuCause;
    std::string cause = refusal_cause(event, encoding, error);
    if (!cause.empty()) return cause;
  }
  return {};
}

bool request_least_skid(Event& event, const TrialOpen& trial) {
  bool is_precise = false;
  for (Encoding& encoding : event.encodings) {
    for (unsigned level = event.needs_pmu && kHasPreciseSampling ? 3 : 0;; --level) {
      encoding.attr.precise_ip = level & 3;
      if (level == 0 || try_encoding(event, encoding, trial) == 0) break;
    }
    is_precise |= encoding.attr.precise_ip != 0;
  }
  return is_precise;
}

}  // namespace op
