#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "libop/session/profile.h"

namespace op {

// One end of `time:FROM..TO`. What it means depends on when the session ran.
struct TimeBound {
  enum class Kind {
    open,
    after_start,  // 90s, 1h30m
    before_end,   // -10m
    time_of_day,  // 03:10, in local time
    absolute,     // 2024-05-01T03:10, in local time, or @1714533000
  };
  Kind kind = Kind::open;
  uint64_t ns = 0;
};

struct TimeRange {
  TimeBound from;
  TimeBound to;
};

// `text` is FROM..TO. Throws Error.
TimeRange parse_time_range(std::string_view text);

// In a session of several days, a time of day is its last occurrence.
Interval place_in_session(const TimeRange& range, Interval session);

// "2024-05-01 03:10:00", in local time.
std::string format_local_time(uint64_t epoch_ns);

}  // namespace op
