#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <vector>

namespace op {

enum class EventUse { sampling, counting };

// How to open an event on one PMU.
struct Encoding {
  std::string pmu;  // the kernel's name for it, where that matters: "cpu_atom"
  // Has size, type, config*, exclude_user, exclude_kernel, exclude_hv, exclude_guest and, for
  // sampling, sample_period. Everything else is the opener's to set.
  perf_event_attr attr{};
  std::vector<int> cpus;          // the only CPUs that it works on; empty means all
  bool system_wide_only = false;  // it counts for a whole package, never for one task

  bool covers(int cpu) const;
};

// What a specification such as "CPU_CLK_UNHALTED:100000:0:1:1" means on one machine.
struct Event {
  std::string name;  // in its usual spelling, whatever was typed
  std::string description;
  std::string unit = "events";  // or "nanoseconds"
  uint64_t code = 0;            // the vendor's event number, or the kernel's

  // From sysfs: a count times `scale` is a quantity, such as Joules.
  double scale = 1;
  std::string scaled_unit;  // empty if sysfs names none

  uint64_t count = 0;  // events per sample: as given, else the event's default
  uint64_t min_count = 1;
  bool count_given = false;

  uint64_t unit_mask = 0;
  std::string unit_mask_name;  // only if the number alone would not select the same masks
  std::string unit_mask_description = "No unit mask";

  bool kernel = true;
  bool user = true;
  bool modes_given = false;

  bool needs_pmu = false;    // a hardware counter
  bool is_clock = false;     // cycles or time: without a COUNT, a rate in Hz suits it best
  bool kernel_only = false;  // it never fires in user mode, like CONTEXT_SWITCHES

  std::string label;  // the name, with the mask and modes if they were given

  // One, or on a hybrid CPU one for each core type that has the event.
  std::vector<Encoding> encodings;

  // Each keeps the encodings in step.
  void set_count(uint64_t events_per_sample);
  void set_modes(bool in_kernel, bool in_user);

  // NAME:COUNT:MASK:KERNEL:USER, which resolves to this event again.
  std::string full_spec() const;
};

}  // namespace op
