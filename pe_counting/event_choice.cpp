#include "pe_counting/event_choice.h"

#include <absl/strings/str_join.h>

#include <algorithm>

namespace op {
namespace {

constexpr const char* kDetailedEvents[] = {"TASK_CLOCK",     "PAGE_FAULTS",   "CONTEXT_SWITCHES",
                                           "CPU_MIGRATIONS", "CYCLES",        "INSTRUCTIONS",
                                           "BRANCHES",       "BRANCH_MISSES", "CACHE_REFERENCES",
                                           "CACHE_MISSES",   "L1D_LOADS",     "L1D_MISSES"};

bool counts_time(const Event& event) {
  return event.is_clock && !event.needs_pmu;
}

void add_detailed_events(std::vector<Event>& events, const EventCatalog& catalog,
                         const PerfPolicy& policy, const TrialOpen& trial, const Notify& notify) {
  std::vector<std::string> missing;
  std::vector<std::string> forbidden;
  for (const char* name : kDetailedEvents) {
    Event event = catalog.resolve(name, EventUse::counting);
    const auto is_same = [&](const Event& other) { return other.label == event.label; };
    if (std::any_of(events.begin(), events.end(), is_same)) continue;
    if (event.kernel_only && !policy.allows_kernel()) {
      forbidden.emplace_back(name);
    } else if (!catalog.fit_to_machine(event, trial).empty()) {
      missing.emplace_back(name);
    } else {
      events.push_back(std::move(event));
    }
  }
  if (!missing.empty()) {
    notify("This machine has no hardware counter for " + absl::StrJoin(missing, ", ") + ".");
  }
  if (!forbidden.empty() && policy.paranoid <= 2) {
    notify("Leaving out " + absl::StrJoin(forbidden, ", ") + ", which happen in the kernel.");
  }
}

// The others keep asking for the kernel, and the refusal then names the fix.
void keep_to_user_mode(std::vector<Event>& events, const PerfPolicy& policy, const Notify& notify) {
  bool matters = false;
  for (Event& event : events) {
    if (event.kernel_only || !event.user || !event.kernel) continue;
    event.set_modes(false, true);
    matters |= !counts_time(event);
  }
  if (matters && policy.paranoid <= 2) {
    notify(
        fmt::format("Counting user space only, because kernel.perf_event_paranoid is {}; at 1, "
                    "or as root, the kernel is counted too.",
                    policy.paranoid));
  }
}

}  // namespace

std::vector<Event> choose_count_events(const CountSettings& settings, const EventCatalog& catalog,
                                       const PerfPolicy& policy, const TrialOpen& trial,
                                       const Notify& notify) {
  std::vector<Event> events;
  if (!settings.detailed || !settings.events.empty()) {
    events = catalog.select(settings.events, EventUse::counting, trial, notify);
  }
  for (const Event& event : events) {
    if (counts_time(event) && !(event.kernel && event.user)) {
      notify(event.name + " counts the time in both modes: the kernel cannot split it.");
    }
    if (event.encodings[0].system_wide_only && !settings.target.is_cpu_wide()) {
      fail("{} counts for a whole package, so it needs --system-wide", event.name);
    }
  }
  if (settings.detailed) add_detailed_events(events, catalog, policy, trial, notify);
  if (!policy.allows_kernel() && !settings.target.is_cpu_wide()) {
    keep_to_user_mode(events, policy, notify);
  }
  std::stable_sort(events.begin(), events.end(),
                   [](const Event& a, const Event& b) { return a.label < b.label; });
  return events;
}

}  // namespace op
