#include "libpp/fleet/pull/query.h"

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libpp/fleet/store/schema.h"
#include "libpp/select/globs.h"
#include "libpp/select/specification.h"

namespace op::fleet {
namespace {

bool allows(const Query::Globs& globs, const std::string& text,
            LetterCase letters = LetterCase::matters) {
  return globs.empty() || fits_any_pattern(globs, text, letters);
}

// As a specification reads any list of names.
void append_globs(Query::Globs& globs, std::string_view list) {
  if (split(list).empty()) fail("a list of names or globs is missing");
  for (std::string& glob : parse_specification({fmt::format("image:{}", list)}).applications) {
    globs.push_back(std::move(glob));
  }
}

// A fleet has no start, and its end is now.
Interval period_of(std::string_view text) {
  constexpr uint64_t kMinuteNs = kMinuteS * kSecondNs;
  constexpr uint64_t kLastNs = uint64_t{UINT32_MAX - kDayS} * kSecondNs;
  const TimeRange range = parse_time_range(text);
  if (range.from.kind == TimeBound::Kind::after_start ||
      range.to.kind == TimeBound::Kind::after_start) {
    fail(
        "a fleet has no start to count from; use -10m for ten minutes ago, 03:10 or "
        "2024-05-01T03:10");
  }
  const uint64_t now_ns = wall_clock_ns();
  const Interval asked = place_in_session(range, {now_ns - kDayS * kSecondNs, now_ns});
  return {std::min(asked.begin_ns, kLastNs) / kMinuteNs * kMinuteNs,
          (std::min(asked.end_ns, kLastNs) + kMinuteNs - 1) / kMinuteNs * kMinuteNs};
}

bool take_word(std::string_view word, Query& query) {
  const size_t colon = word.find(':');
  if (colon == std::string_view::npos) return false;
  const std::string_view tag = word.substr(0, colon);
  const std::string_view value = word.substr(colon + 1);
  if (tag == "host") {
    append_globs(query.hosts, value);
  } else if (tag == "event") {
    append_globs(query.events, value);
  } else if (tag == "time") {
    query.period = period_of(value);
  } else if (tag == "label") {
    const size_t equals = value.find('=');
    if (equals == std::string_view::npos) fail("write label:KEY=VALUE");
    append_globs(query.labels[std::string(value.substr(0, equals))], value.substr(equals + 1));
  } else {
    return false;
  }
  return true;
}

}  // namespace

bool Query::selects(const std::string& host, const std::vector<std::string>& labels_held,
                    const std::string& event) const {
  const auto has_label = [&](const auto& wanted) {
    const std::string start = wanted.first + "=";
    return std::ranges::any_of(labels_held, [&](const std::string& label) {
      return label.starts_with(start) && allows(wanted.second, label.substr(start.size()));
    });
  };
  return allows(hosts, host) && allows(events, event, LetterCase::ignored) &&
         std::ranges::all_of(labels, has_label);
}

Query take_query(Arguments& words) {
  Query query;
  for (std::string& word : std::exchange(words, {})) {
    try {
      (take_word(word, query) ? query.words : words).push_back(word);
    } catch (const Error& error) {
      fail("bad profile specification \"{}\": {}", printable(word), error.what());
    }
  }
  return query;
}

}  // namespace op::fleet
