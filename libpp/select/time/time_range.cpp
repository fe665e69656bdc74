#include "libpp/select/time/time_range.h"

#include <algorithm>
#include <ctime>
#include <limits>
#include <optional>
#include <utility>

#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "libop/base/text.h"

namespace op {
namespace {

using Kind = TimeBound::Kind;

constexpr uint64_t kEndOfTimeNs = std::numeric_limits<uint64_t>::max();
constexpr time_t kLatestSecond = 9'000'000'000;  // twice this still fits in 64 bits of nanoseconds

std::optional<double> seconds_in_unit(std::string_view unit) {
  constexpr std::pair<std::string_view, double> kUnits[] = {
      {"", 1},     {"ms", 1e-3}, {"s", 1},     {"m", 60},
      {"min", 60}, {"h", 3600},  {"d", 86400}, {"w", 7 * 86400}};
  for (const auto& [name, seconds] : kUnits) {
    if (name == unit) return seconds;
  }
  return std::nullopt;
}

// "90", "1.5s" or "1h30m".
std::optional<uint64_t> parse_duration_ns(std::string_view text) {
  if (text.empty()) return std::nullopt;
  double seconds = 0;
  while (!text.empty()) {
    const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
    const size_t end = std::min(text.find_first_of("0123456789.", digits), text.size());
    const std::optional<double> number = parse_real(text.substr(0, digits));
    const std::optional<double> unit = seconds_in_unit(text.substr(digits, end - digits));
    if (!number || !unit) return std::nullopt;
    seconds += *number * *unit;
    text.remove_prefix(end);
  }
  if (seconds > double{kLatestSecond}) return std::nullopt;
  const auto whole = static_cast<uint64_t>(seconds);
  return whole * kSecondNs + static_cast<uint64_t>((seconds - static_cast<double>(whole)) * 1e9);
}

std::optional<std::tm> parse_calendar(const std::string& text, const char* format) {
  std::tm fields{};
  const char* end = strptime(text.c_str(), format, &fields);
  if (end != text.c_str() + text.size()) return std::nullopt;
  fields.tm_isdst = -1;
  return fields;
}

std::optional<TimeBound> parse_clock_time(const std::string& text) {
  for (const char* format : {"%H:%M", "%H:%M:%S"}) {
    if (const auto fields = parse_calendar(text, format)) {
      const int seconds = (fields->tm_hour * 60 + fields->tm_min) * 60 + fields->tm_sec;
      return TimeBound{Kind::time_of_day, static_cast<uint64_t>(seconds) * kSecondNs};
    }
  }
  for (const char* format : {"%F", "%FT%H:%M", "%FT%H:%M:%S", "%F %H:%M", "%F %H:%M:%S"}) {
    auto fields = parse_calendar(text, format);
    if (!fields) continue;
    const int day = fields->tm_mday;
    const time_t seconds = mktime(&*fields);
    if (seconds < 0 || seconds > kLatestSecond || fields->tm_mday != day) break;
    return TimeBound{Kind::absolute, static_cast<uint64_t>(seconds) * kSecondNs};
  }
  return std::nullopt;
}

TimeBound parse_bound(std::string_view text) {
  if (text.empty()) return {};
  const Kind kind = text[0] == '-'   ? Kind::before_end
                    : text[0] == '@' ? Kind::absolute
                                     : Kind::after_start;
  const bool has_sign = kind != Kind::after_start || text[0] == '+';
  if (const auto ns = parse_duration_ns(text.substr(has_sign ? 1 : 0))) return {kind, *ns};
  if (const auto bound = parse_clock_time(std::string(text))) return *bound;
  fail(
      "\"{}\" is not a time; use 90s or 1h30m from the start, -10m from the end, 03:10 or "
      "2024-05-01T03:10",
      printable(text));
}

std::tm local_fields(uint64_t epoch_ns) {
  const auto seconds = static_cast<time_t>(epoch_ns / kSecondNs);
  std::tm fields{};
  localtime_r(&seconds, &fields);
  return fields;
}

// Goes through the calendar, since not every day has 24 hours.
uint64_t on_day_of(uint64_t reference_ns, int days_later, uint64_t time_of_day_ns) {
  std::tm fields = local_fields(reference_ns);
  const auto seconds = static_cast<int>(time_of_day_ns / kSecondNs);
  fields.tm_mday += days_later;
  fields.tm_hour = seconds / 3600;
  fields.tm_min = seconds / 60 % 60;
  fields.tm_sec = seconds % 60;
  fields.tm_isdst = -1;
  return static_cast<uint64_t>(std::max<time_t>(mktime(&fields), 0)) * kSecondNs;
}

uint64_t last_before(uint64_t limit_ns, uint64_t time_of_day_ns) {
  const uint64_t same_day = on_day_of(limit_ns, 0, time_of_day_ns);
  return same_day < limit_ns ? same_day : on_day_of(limit_ns, -1, time_of_day_ns);
}

uint64_t first_after(uint64_t limit_ns, uint64_t time_of_day_ns) {
  const uint64_t same_day = on_day_of(limit_ns, 0, time_of_day_ns);
  return same_day >= limit_ns ? same_day : on_day_of(limit_ns, 1, time_of_day_ns);
}

uint64_t place_bound(const TimeBound& bound, Interval session, uint64_t if_open) {
  switch (bound.kind) {
    case Kind::after_start:
      return session.begin_ns + bound.ns;
    case Kind::before_end:
      return session.end_ns - std::min(bound.ns, session.end_ns);
    case Kind::absolute:
      return bound.ns;
    default:
      return if_open;
  }
}

// The occurrence of a time of day that is in the session, or else the one nearest to it.
uint64_t nearest_occurrence(Interval session, uint64_t time_of_day_ns) {
  const uint64_t before = last_before(session.end_ns, time_of_day_ns);
  if (before >= session.begin_ns) return before;
  const uint64_t after = first_after(session.end_ns, time_of_day_ns);
  return session.begin_ns - before <= after - session.end_ns ? before : after;
}

}  // namespace

TimeRange parse_time_range(std::string_view text) {
  const size_t dots = text.find("..");
  if (dots == std::string_view::npos) fail("write FROM..TO, where either may be left out");
  const TimeRange range{parse_bound(text.substr(0, dots)), parse_bound(text.substr(dots + 2))};
  const Kind kind = range.from.kind;
  if (kind == range.to.kind && kind != Kind::open && kind != Kind::time_of_day &&
      (kind == Kind::before_end ? range.from.ns < range.to.ns : range.from.ns > range.to.ns)) {
    fail("it ends before it begins");
  }
  return range;
}

Interval place_in_session(const TimeRange& range, Interval session) {
  Interval placed{place_bound(range.from, session, 0),
                  place_bound(range.to, session, kEndOfTimeNs)};
  if (range.from.kind == Kind::time_of_day) {
    placed.begin_ns = nearest_occurrence(session, range.from.ns);
  }
  if (range.to.kind == Kind::time_of_day) {
    if (range.from.kind == Kind::time_of_day) {
      placed.begin_ns = last_before(session.end_ns, range.from.ns);
    }
    placed.end_ns = range.from.kind == Kind::open ? nearest_occurrence(session, range.to.ns)
                                                  : first_after(placed.begin_ns, range.to.ns);
  }
  return placed;
}

std::string format_local_time(uint64_t epoch_ns) {
  const std::tm fields = local_fields(epoch_ns);
  char text[32];
  return {text, strftime(text, sizeof text, "%F %T", &fields)};
}

}  // namespace op
