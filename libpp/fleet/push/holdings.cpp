#include "libpp/fleet/push/holdings.h"

#include <algorithm>

#include "libop/base/clock.h"

namespace op::fleet {
namespace {

bool lies_within(StretchKey key, const Stretch& stretch) {
  return key.metric == stretch.key.metric && key.begin_s < stretch.end_s();
}

}  // namespace

void Holding::add(const Holding& other) {
  span_s = std::max(span_s, other.span_s);
  samples += other.samples;
  named += other.named;
  counts += other.counts;
}

bool Holding::has_more_than(const Holding& other) const {
  return samples >= other.samples && samples + named > other.samples + other.named;
}

// Of two stretches with the same samples, the wider is the later.
uint64_t Holding::revision() const {
  return (samples + named) * std::size(kSpansS) + (std::ranges::find(kSpansS, span_s) - kSpansS);
}

Stretch stretch_of(const Count& count, const Metric& metric) {
  Stretch stretch;
  for (const uint32_t span_s : kSpansS) {
    const uint64_t span_ns = span_s * kSecondNs;
    const bool was_widened = count.span_ns == span_ns && count.begin_ns % span_ns == 0;
    if (was_widened && metric.combining == Combining::sum) stretch.held.span_s = span_s;
  }
  const auto begin_s =
      static_cast<uint32_t>(std::min<uint64_t>(count.begin_ns / kSecondNs, UINT32_MAX));
  stretch.key = {count.metric, begin_s - begin_s % stretch.held.span_s};
  return stretch;
}

std::vector<Stretch> missing_stretches(const Holdings& session, const Holdings& server) {
  Holdings outline = session;
  // An older copy of the session may be finer than what the server has.
  for (const auto& [key, held] : server) {
    if (held.span_s > kMinuteS) outline[key].add({.span_s = held.span_s});
  }
  std::vector<Stretch> missing;
  for (auto next = outline.begin(); next != outline.end();) {
    Stretch stretch{next->first, next->second};
    for (++next; next != outline.end() && lies_within(next->first, stretch); ++next) {
      stretch.held.add(next->second);
    }
    if (stretch.held.has_more_than(held_within(server, stretch))) missing.push_back(stretch);
  }
  std::ranges::stable_sort(missing, {}, [](const Stretch& each) { return each.key.begin_s; });
  return missing;
}

Holding held_within(const Holdings& holdings, const Stretch& stretch) {
  Holding total;
  for (auto at = holdings.lower_bound(stretch.key);
       at != holdings.end() && lies_within(at->first, stretch); ++at) {
    total.add(at->second);
  }
  return total;
}

void replace_stretch(Holdings& holdings, const Stretch& stretch) {
  auto at = holdings.lower_bound(stretch.key);
  while (at != holdings.end() && lies_within(at->first, stretch)) at = holdings.erase(at);
  holdings[stretch.key] = stretch.held;
}

}  // namespace op::fleet
