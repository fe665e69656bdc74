#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/error.h"
#include "libop/events/cpu/cpu_info.h"
#include "libop/events/event.h"

namespace op {

// Opens `attr` and closes it again. Gives 0 or the errno. It must open it as the tool will, for a
// task or for a whole CPU, since some PMUs take only one of those.
using TrialOpen = std::function<int(const perf_event_attr& attr)>;

inline constexpr size_t kMaxEvents = 24;

class EventSources;

// Every event that one machine has a name for. Making one costs nothing: each source of names is
// read when a name first needs it. Use it from one thread at a time.
class EventCatalog {
 public:
  // This machine, or the one whose proc/ and sys/ are under `root`.
  explicit EventCatalog(const Path& root = "/");
  explicit EventCatalog(std::unique_ptr<EventSources> sources);
  // A CPU that need not be here, by its short name. Throws if no table has it.
  static EventCatalog for_cpu_type(std::string_view type);
  EventCatalog(EventCatalog&&) noexcept;
  EventCatalog& operator=(EventCatalog&&) noexcept;
  ~EventCatalog();

  const CpuInfo& cpu() const;

  // NAME[:COUNT[:MASK[:KERNEL[:USER]]]]; for counting, COUNT is normally left out. Throws
  // ophelp's messages. It does not ask the kernel whether the event works: see select().
  Event resolve(std::string_view spec, EventUse use = EventUse::sampling) const;

  // Each of `lists` holds specifications separated by commas. Refuses repeats, and over
  // kMaxEvents.
  std::vector<Event> resolve_all(const std::vector<std::string>& lists, EventUse use) const;

  // What a tool calls with its --events. With none, or just "default", it gives default_event().
  // Otherwise it resolves them and refuses one that this machine cannot count, naming the cause
  // and the alternative. A lack of permission is left for the real open to diagnose.
  std::vector<Event> select(const std::vector<std::string>& lists, EventUse use,
                            const TrialOpen& trial, const Notify& notify) const;

  // Cycles if they open, else CPU_CLOCK with one line to `notify`, which may be empty.
  Event default_event(EventUse use, const TrialOpen& trial, const Notify& notify) const;

  // The CPU's own name for cycles, whether or not they can be counted here.
  Event cycles_event(EventUse use) const;

  // Leaves `event` as this machine opens it, without the core types that lack it. Gives the reason
  // if it cannot be counted at all; nothing if it can, or if only permission is lacking.
  std::string fit_to_machine(Event& event, const TrialOpen& trial) const;
  std::string why_uncountable(Event event, const TrialOpen& trial) const {
    return fit_to_machine(event, trial);
  }

  // What to tell someone whose specification names no event: the nearest name, if there is one.
  std::string advice_on_unknown(std::string_view spec) const;

  const EventSources& sources() const { return *sources_; }

 private:
  void warn_of_gaps(const Event& event, const Notify& notify) const;

  std::unique_ptr<EventSources> sources_;
};

// Sets precise_ip in each encoding to the least skid that opens. False if there is no such mode.
// Call it once the event's modes are final.
bool request_least_skid(Event& event, const TrialOpen& trial);

}  // namespace op
