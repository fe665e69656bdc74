#include "libpp/fleet/pull/inventory.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <set>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libpp/select/time/time_range.h"

namespace op::fleet {
namespace {

// Globs are matched here, as reports match them. The server only skips what cannot fit.
std::string host_condition(const Query::Globs& hosts) {
  constexpr size_t kMostRanges = 50;
  if (hosts.empty() || hosts.size() > kMostRanges) return "1";
  return absl::StrJoin(hosts, " OR ", [](std::string* out, const std::string& glob) {
    const std::string start = glob.substr(0, std::min<size_t>(glob.find_first_of("*?[\\"), 40));
    *out +=
        fmt::format("(host >= {} AND host < {})", sql_literal(start), sql_literal(start + '\xff'));
  });
}

std::vector<SeriesDay> series_in(const Store& store, const About& about, const Query& query) {
  const Rows rows = store.server().select(
      "nntTtnnnnnn",
      fmt::format(
          "SELECT series, toUInt32(day), any(host), any(labels), any(metric), any(session), "
          "any(metric_number), min(toUInt32(time)), max(last_ns), sum(entries), "
          "sum(total_samples) FROM {} FINAL WHERE day >= toDate({}) AND entries > 0 AND "
          "{} AND ({}) GROUP BY series, day",
          store.name_of(kSamples), about.first_day(), period_condition(query),
          host_condition(query.hosts)));
  std::vector<SeriesDay> found;
  for (size_t index = 0; index < rows.size(); ++index) {
    Rows::Row row = rows[index];
    found.push_back({row.number(),
                     static_cast<uint32_t>(row.number()),
                     std::string(row.text()),
                     row.texts(),
                     std::string(row.text()),
                     row.number(),
                     row.number(),
                     {row.number() * kSecondNs, row.number()},
                     row.number(),
                     row.number()});
  }
  return found;
}

std::string some_of(const std::set<std::string>& names) {
  constexpr size_t kShown = 6;
  const std::vector<std::string> first(names.begin(),
                                       std::next(names.begin(), std::min(kShown, names.size())));
  return printable(absl::StrJoin(first, ", ")) +
         (names.size() > kShown ? fmt::format(" and {} more", names.size() - kShown) : "");
}

[[noreturn]] void fail_nothing_selected(const Store& store, const Query& query,
                                        const std::vector<SeriesDay>& near) {
  if (query.words.empty())
    fail("{} holds no samples yet; opfleet push sends them", store.server().name());
  std::set<std::string> hosts, labels, events;
  for (const SeriesDay& each : near) {
    hosts.insert(each.host);
    labels.insert(each.labels.begin(), each.labels.end());
    events.insert(each.metric);
  }
  fail("no samples on {} match {}; {}", store.server().name(),
       printable(absl::StrJoin(query.words, " ")),
       near.empty() ? "opfleet list shows what there is"
                    : fmt::format("there are the hosts {}; {}; and the events {}", some_of(hosts),
                                  labels.empty() ? "no labels" : "the labels " + some_of(labels),
                                  some_of(events)));
}

}  // namespace

std::string period_condition(const Query& query) {
  if (!query.period) return "1";
  // ClickHouse would take a smaller number for a day's.
  const auto moment = [](uint64_t ns) { return std::max<uint64_t>(ns / kSecondNs, kDayS); };
  return fmt::format("time >= toDateTime({}) AND time < toDateTime({})",
                     moment(query.period->begin_ns), moment(query.period->end_ns));
}

std::vector<SeriesDay> take_inventory(const Store& store, const Query& query) {
  std::vector<SeriesDay> found = series_in(store, store.about(), query);
  const auto is_unwanted = [&](const SeriesDay& each) {
    return !query.selects(each.host, each.labels, each.metric);
  };
  if (std::ranges::all_of(found, is_unwanted)) fail_nothing_selected(store, query, found);
  std::erase_if(found, is_unwanted);
  std::ranges::sort(found, {}, [](const SeriesDay& each) {
    return std::tie(each.day, each.host, each.time.begin_ns, each.session, each.metric_number,
                    each.series);
  });
  return found;
}

std::string format_inventory(const std::vector<SeriesDay>& inventory) {
  struct Summary {
    Interval time{UINT64_MAX, 0};
    uint64_t samples = 0;
    std::set<std::string> events;
  };
  std::map<std::pair<std::string, std::vector<std::string>>, Summary> summaries;
  for (const SeriesDay& each : inventory) {
    Summary& summary = summaries[{each.host, each.labels}];
    summary.time = {std::min(summary.time.begin_ns, each.time.begin_ns),
                    std::max(summary.time.end_ns, each.time.end_ns)};
    summary.samples += each.samples;
    summary.events.insert(each.metric);
  }
  using Line = std::array<std::string, 6>;
  std::vector<Line> lines = {{"host", "from", "to", "samples", "events", "labels"}};
  for (const auto& [origin, summary] : summaries) {
    lines.push_back({printable(origin.first), format_local_time(summary.time.begin_ns),
                     format_local_time(summary.time.end_ns), std::to_string(summary.samples),
                     printable(absl::StrJoin(summary.events, ",")),
                     printable(absl::StrJoin(origin.second, " "))});
  }
  std::array<size_t, std::tuple_size_v<Line>> widths{};
  for (const Line& line : lines) {
    for (size_t at = 0; at < line.size(); ++at) widths[at] = std::max(widths[at], line[at].size());
  }
  std::string text;
  for (const Line& line : lines) {
    text += trim(fmt::format("{:{}}  {:{}}  {:{}}  {:>{}}  {:{}}  {}", line[0], widths[0], line[1],
                             widths[1], line[2], widths[2], line[3], widths[3], line[4], widths[4],
                             line[5]));
    text += '\n';
  }
  return text;
}

}  // namespace op::fleet
