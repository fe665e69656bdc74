// What users type: events, and which samples a report is about.
#include <algorithm>

#include "libop/base/checksum.h"
#include "libop/base/clock.h"
#include "libop/base/files/output_tree.h"
#include "libop/base/text.h"
#include "libop/events/catalog.h"
#include "libop/events/event_spec.h"
#include "libop/events/sources.h"
#include "libpp/compare/operands.h"
#include "libpp/compare/side.h"
#include "libpp/select/specification.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/paths.h"

namespace op::fuzz {
namespace {

// A machine with one PMU and one tracepoint, whatever this one has.
struct MadeUpMachine {
  MadeUpMachine() {
    const std::string pmu = "sys/bus/event_source/devices/cpu/";
    const std::pair<std::string, const char*> files[] = {
        {"proc/cpuinfo", "processor : 0\nvendor_id : GenuineIntel\ncpu family : 6\nmodel : 94\n"},
        {pmu + "type", "4\n"},
        {pmu + "format/event", "config:0-7,32-35\n"},
        {pmu + "format/umask", "config:8-15\n"},
        {pmu + "format/wide", "config1:0-63\n"},
        {pmu + "events/named", "event=0x3c,umask=1\n"},
        {"sys/kernel/tracing/events/sched/sched_switch/id", "300\n"}};
    const OutputTree tree(root.path());
    for (const auto& [name, text] : files) write_all(tree.create(name).get(), text, name);
  }

  test::TempDir root;
  EventCatalog catalog{root.path()};
};

bool parse_events(std::string_view input) {
  static const MadeUpMachine machine;
  // Finding the nearest of thousands of names is slow, so most unknown ones stop here.
  const auto is_unknown = [](const std::string& spec) {
    const std::string name = spec.substr(0, spec.find(':'));
    return name.find('/') == name.npos && name != "sched" && !machine.catalog.sources().find(name);
  };
  if (std::ranges::any_of(split_event_lists({std::string(input)}), is_unknown) &&
      checksum(input) % 32 != 0)
    return false;
  bool is_accepted = false;
  for (const EventUse use : {EventUse::sampling, EventUse::counting}) {
    std::vector<Event> events;
    is_accepted |=
        accepts([&] { events = machine.catalog.resolve_all({std::string(input)}, use); });
    for (const Event& event : events) {
      require(!event.encodings.empty() && (event.kernel || event.user), "an event can be opened");
    }
  }
  return is_accepted;
}

Inputs event_seeds() {
  return {"CPU_CLOCK:100000:0:1:1,page-faults:u",
          "cycles,instructions:0x100000::0",
          "cpu/event=0x3c,umask=1,wide=5/:200000",
          "cpu/named/,r01c2,L1-dcache-load-misses",
          "sched:sched_switch:1",
#ifdef __x86_64__
          "CPU_CLK_UNHALTED:100000:0x0:0:1,BR_INST_RETIRED:200000:near_call"
#endif
  };
}

// A line is a word of the command line.
bool parse_profile_words(std::string_view input) {
  accepts([&] { parse_sides(split(input, '\n')); });
  accepts([&] { parse_per(input); });
  Comparison comparison;
  if (!accepts([&] { comparison = parse_comparison(split(input, '\n')); })) return false;
  if (const std::optional<TimeRange>& time = comparison.profile.time) {
    constexpr uint64_t kStartNs = 1'700'000'000 * kSecondNs;
    const Interval placed = place_in_session(*time, {kStartNs, kStartNs + 200'000 * kSecondNs});
    require(!format_local_time(placed.begin_ns).empty(), "a time can be shown");
    require(time->from.kind != TimeBound::Kind::after_start || placed.begin_ns >= kStartNs,
            "a time from the start is not before it");
  }
  return true;
}

Inputs profile_seeds() {
  return {"/bin/a*\nimage:a\\,b,c\nlib-image-exclude:x\ncpu:0-3,7\ntgid:all\ncount:0x10",
          "event:E\n{\nsession:previous\n}\n{\narchive:old\ntid:5\n}", "time:1h30m..-1.5s",
          "time:03:10..04:00:30", "time:2024-05-01T03:10..@1914533000"};
}

}  // namespace

const Target kEventSpec{"event_spec", parse_events, event_seeds};
const Target kProfileSpec{"profile_spec", parse_profile_words, profile_seeds};

}  // namespace op::fuzz
