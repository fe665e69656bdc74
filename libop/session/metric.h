#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

namespace op {

enum class Unit : uint8_t { events, nanoseconds, bytes };

// "events", "nanoseconds" or "bytes". These names are stored, and any other is read as events.
std::string_view unit_name(Unit unit);
Unit unit_named(std::string_view name);

// What becomes of a metric's counts from different times and runs. The numbers are stored.
enum class Combining : uint8_t {
  sum = 0,
  // Each time bucket of each run holds a whole reading, such as a heap's size, and reports show
  // the highest.
  level = 1,
};

// What a count's weight measures. Users choose one with event:NAME.
struct Metric {
  std::string name;
  std::string description;
  uint64_t count = 0;         // weight per sample; the mean, where the period varies
  uint64_t frequency_hz = 0;  // not 0: the period varied, so shares follow weight
  uint64_t unit_mask = 0;
  std::string unit_mask_description;
  bool kernel = true;  // whether it sampled each mode
  bool user = true;
  Unit unit = Unit::events;
  Combining combining = Combining::sum;
  bool exact = false;    // nothing was left to chance, so there is no sampling error
  std::string quantity;  // what other profilers call it, such as kCpuTime; may be empty
  // Each flush has all of a run's counts anew, and replaces those of the flush before.
  bool restated = false;

  // Counts of metrics with the same identity add up. It sorts in OProfile's column order.
  auto identity() const {
    // Under a frequency the count is only a mean, which differs from run to run.
    return std::tuple(unit_mask, name, frequency_hz != 0 ? 0 : count, frequency_hz, kernel, user);
  }
  bool operator==(const Metric&) const = default;
};

inline constexpr char kCpuTime[] = "cpu";

}  // namespace op
