#include "libpp/select/sessions/rates.h"

#include <map>
#include <numeric>
#include <set>

#include "libpp/select/classes.h"
#include "libpp/select/levels.h"
#include "libpp/select/sessions/session_merger.h"

namespace op {
namespace {

void give_mean_period(Selection& selection, MetricId id) {
  uint64_t samples = 0;
  uint64_t weight = 0;
  for (const Count& count : selection.profile.counts) {
    if (count.metric != id) continue;
    samples += count.samples;
    weight += count.weight;
  }
  Metric& metric = selection.info.metrics[id];
  metric.frequency_hz = 0;
  if (samples != 0) metric.count = weight / samples;
}

}  // namespace

void merge_rates(Selection& selection, bool every_reading) {
  if (selection.info.legacy || !selection.profile.arcs.empty()) return;
  std::vector<Metric>& metrics = selection.info.metrics;
  std::vector<MetricId> merged_into(metrics.size());
  std::iota(merged_into.begin(), merged_into.end(), 0);
  std::map<decltype(Metric().identity()), MetricId> first_of_kind;
  std::set<MetricId> grown;
  for (const MetricId id : sampled_metrics(selection)) {
    Metric rateless = metrics[id];
    rateless.count = rateless.frequency_hz = 0;
    const MetricId first = first_of_kind.try_emplace(rateless.identity(), id).first->second;
    if (first == id) continue;
    merged_into[id] = first;
    metrics[first].exact &= metrics[id].exact;
    grown.insert(first);
  }
  if (grown.empty()) return;

  for (Count& count : selection.profile.counts) count.metric = merged_into[count.metric];
  if (!every_reading) keep_highest_readings(selection);
  for (const MetricId id : grown) give_mean_period(selection, id);
  selection.period_varied = find_varied_periods(selection);
  assign_classes(selection);
}

}  // namespace op
