#include "daemon/sources/recorder_settings.h"

#include <algorithm>

#include "libop/perf/event_open.h"
#include "libop/session/metrics/waiting.h"

namespace op {

uint32_t RecorderSettings::perf_stack_bytes(uint32_t usual) const {
  return stack_copy_bytes == 0 ? usual
                               : (std::min(stack_copy_bytes, kMaxStackCopyBytes) + 7) / 8 * 8;
}

void add_implied_stacks(RecorderSettings& settings) {
  if (settings.unwind != UnwindMethod::none ||
      std::ranges::count(settings.events, kWallClockEvent, &Event::name) == 0) {
    return;
  }
  settings.unwind = UnwindMethod::dwarf;
  settings.default_rate_hz = std::min(settings.default_rate_hz, kLightRateHz);
}

TrialOpen trial_for(Scope scope) {
  return scope == Scope::system ? try_cpu_wide_event : try_event;
}

std::vector<Event> select_sampling_events(const std::vector<std::string>& lists, Scope scope,
                                          const Notify& notify) {
  return EventCatalog().select(lists, EventUse::sampling, trial_for(scope), notify);
}

}  // namespace op
