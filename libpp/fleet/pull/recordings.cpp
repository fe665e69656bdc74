#include "libpp/fleet/pull/recordings.h"

#include <algorithm>
#include <set>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/session/format/manifest.h"
#include "libop/session/hosts.h"

namespace op::fleet {
namespace {

constexpr size_t kMostDimensions = 256;  // that a session may declare

// Keeps what all machines have in common.
void unite_machines(MachineInfo& all, const MachineInfo& one) {
  if (all.cpu_model != one.cpu_model || all.cpu_name != one.cpu_name) {
    all.cpu_name = all.cpu_model = "several kinds";
  }
  for (const auto field :
       {&MachineInfo::cpu_type, &MachineInfo::architecture, &MachineInfo::kernel_release}) {
    if (all.*field != one.*field) (all.*field).clear();
  }
  if (all.cpu_mhz != one.cpu_mhz) all.cpu_mhz = 0;
  all.cpu_count = std::max(all.cpu_count, one.cpu_count);
}

}  // namespace

Recordings::Recordings(const Store& store, const Query& query,
                       const std::vector<SeriesDay>& inventory) {
  fetch_sessions(store, inventory);
  std::map<std::pair<uint64_t, std::vector<std::string>>, size_t> part_numbers;
  std::set<std::string> hosts;
  for (const SeriesDay& each : inventory) {
    const auto session = sessions_.find(each.session);
    if (session == sessions_.end() || each.metric_number >= session->second.metrics.size()) {
      fail(
          "{} has samples of {} without a description of their session. A replica may be behind; "
          "otherwise push from that host again, or leave it out with host:",
          store.server().name(), printable(each.host));
    }
    const auto [number, is_new] = part_numbers.try_emplace({each.session, each.labels});
    if (is_new) number->second = add_part(each);
    Interval& time = parts_[number->second].time;
    time = {std::min(time.begin_ns, each.time.begin_ns), std::max(time.end_ns, each.time.end_ns)};
    series_[each.series] = {number->second,
                            add_metric(session->second.metrics[each.metric_number])};
    hosts.insert(each.host);
  }
  for (Part& part : parts_) add_runs(part, query);
  host_count_ = hosts.size();
  united_.machine.host_name =
      hosts.size() == 1 ? *hosts.begin() : fmt::format("{} hosts", hosts.size());
  if (united_.declared.size() > kMostDimensions) {
    fail("these hosts have more than {} different labels; select fewer", kMostDimensions);
  }
}

void Recordings::fetch_sessions(const Store& store, const std::vector<SeriesDay>& inventory) {
  std::set<uint64_t> distinct;
  for (const SeriesDay& each : inventory) distinct.insert(each.session);
  const std::vector<uint64_t> ids(distinct.begin(), distinct.end());
  in_portions(ids, [&](std::span<const uint64_t> some) {
    const Rows rows = store.server().select(
        "nt",
        fmt::format("SELECT id, argMax(manifest, revision) FROM {} WHERE id IN ids GROUP BY id",
                    store.name_of(kSessions)),
        some);
    for (size_t index = 0; index < rows.size(); ++index) {
      Rows::Row row = rows[index];
      const uint64_t id = row.number();
      std::optional<Manifest> manifest = decode_manifest(row.text());
      if (manifest && !manifest->info.runs.empty()) sessions_[id] = std::move(manifest->info);
    }
  });
}

size_t Recordings::add_part(const SeriesDay& first) {
  const SessionInfo& info = sessions_.at(first.session);
  if (parts_.empty()) {
    united_ = {
        .machine = info.machine, .separation = info.separation, .declared = {host_dimension()}};
  }
  unite_machines(united_.machine, info.machine);
  std::erase_if(united_.separation,
                [&](const std::string& tag) { return !info.separation.contains(tag); });

  Part part{.info = &info, .labels = {{dimension::kHost, first.host}}};
  Dimensions declared = info.declared;
  for (const std::string& label : first.labels) {
    const size_t equals = label.find('=');
    const std::string key = label.substr(0, equals);
    if (equals == std::string::npos || !is_free_tag(key) || key == dimension::kHost) continue;
    part.labels.push_back({key, label.substr(equals + 1)});
    declared.push_back({.tag = key, .title = key});
  }
  for (const Dimension& each : declared) {
    const bool has_room = united_.declared.size() <= kMostDimensions;
    if (has_room && find_dimension(united_.declared, each.tag) == nullptr)
      united_.declared.push_back(each);
  }
  parts_.push_back(std::move(part));
  return parts_.size() - 1;
}

MetricId Recordings::add_metric(const Metric& metric) {
  std::vector<Metric>& metrics = united_.metrics;
  const auto known = std::ranges::find(metrics, metric.identity(), &Metric::identity);
  if (known == metrics.end()) {
    // Only final counts are sent, and each piece of a pull must add to those before it.
    metrics.emplace_back(metric).restated = false;
    return metrics.size() - 1;
  }
  known->exact &= metric.exact;
  return known - metrics.begin();
}

// A run is cut to the time that was selected, so that a cost per second is one per host and
// second. Its ledger cannot be cut, so only a whole run keeps it.
void Recordings::add_runs(Part& part, const Query& query) {
  constexpr uint64_t kSlackNs = kMinuteS * kSecondNs;
  const Interval period = query.period.value_or(Interval{0, UINT64_MAX});
  const std::vector<RunInfo>& own = part.info->runs;
  for (size_t index = 0; index < own.size(); ++index) {
    RunInfo run = own[index];
    const bool is_last = index + 1 == own.size();
    if (is_last && !run.finished) run.end_ns = std::max(run.end_ns, part.time.end_ns);
    if (!part.time.touches({run.start_ns, run.end_ns}) && !(is_last && part.runs.empty())) continue;
    const bool is_whole =
        run.finished && run.start_ns >= period.begin_ns && run.end_ns <= period.end_ns &&
        run.start_ns + kSlackNs >= part.time.begin_ns && run.end_ns <= part.time.end_ns + kSlackNs;
    if (!is_whole) {
      run.start_ns = std::max(run.start_ns, part.time.begin_ns);
      run.end_ns = std::max(run.start_ns, std::min(run.end_ns, part.time.end_ns));
      run.finished = true;
      run.ledger = {};
    }
    runs_.push_back(std::move(run));
    is_whole_.push_back(is_whole);
    part.runs[static_cast<int32_t>(index + 1)] = static_cast<int32_t>(runs_.size());
  }
}

const Recordings::Series* Recordings::find(uint64_t series) const {
  const auto found = series_.find(series);
  return found == series_.end() ? nullptr : &found->second;
}

int32_t Recordings::run_number(size_t part, int32_t run) const {
  const std::map<int32_t, int32_t>& runs = parts_[part].runs;
  const auto found = runs.find(run);
  return found != runs.end() ? found->second : runs.rbegin()->second;
}

void Recordings::count_samples(int32_t run, uint64_t samples) {
  if (is_whole_[run - 1]) return;
  Ledger& ledger = runs_[run - 1].ledger;
  ledger.received += samples;
  ledger.attributed += samples;
}

}  // namespace op::fleet
