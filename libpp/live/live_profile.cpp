#include "libpp/live/live_profile.h"

#include <algorithm>

#include "libop/session/reading/interpreter_frames.h"
#include "libpp/select/sessions/session_merger.h"

namespace op {
namespace {

// Processes, binaries and generated code come and go, and their names would pile up for ever.
constexpr size_t kMostLiveNames = 250'000;

uint64_t middle_of(const Count& count) {
  return count.begin_ns + count.span_ns / 2;
}

}  // namespace

LiveProfile::LiveProfile(LiveSettings settings)
    : settings_(std::move(settings)), follower_(settings_.session) {
  settings_.paths.session = settings_.session;
  start_afresh();
}

void LiveProfile::start_afresh() {
  ++generation_;
  seconds_.clear();
  levels_.clear();
  if (everything_) everything_.emplace(settings_.most_entries);
  names_.reset();
  names_ = std::make_unique<LiveNames>(settings_.paths, settings_.demangling);
  most_names_ = kMostLiveNames;
}

bool LiveProfile::update() {
  if (is_frozen_ || (!follower_.look() && !must_reload_)) return false;
  if (names_->size() > most_names_ && !shows_everything_) {
    everything_.reset();
    start_afresh();
    must_reload_ = true;
  }
  names_->close_idle_binaries(monotonic_ns());
  end_ns_ = follower_.end_ns();
  seconds_.erase(seconds_.begin(), seconds_.lower_bound(first_second()));
  if (must_reload_ || !follower_.read_new([this](Profile& chunk) { add(chunk); })) reload();
  return true;
}

void LiveProfile::reload() {
  constexpr int kAttempts = 4;
  must_reload_ = true;
  for (int attempt = 0; attempt < kAttempts && must_reload_; ++attempt) {
    follower_.look();
    if (std::exchange(session_id_, follower_.session_id()) != follower_.session_id()) {
      start_afresh();
    }
    if (!is_frozen_) end_ns_ = follower_.end_ns();
    seconds_.clear();
    levels_.clear();
    if (everything_) everything_.emplace(settings_.most_entries);
    // The latest reading of a level may be of any age.
    const bool reads_all =
        everything_ || std::ranges::count(info().metrics, Combining::level, &Metric::combining) > 0;
    const uint64_t begin_ns = std::max(since_ns_, reads_all ? 0 : first_second() * kSecondNs);
    must_reload_ = !follower_.read_since(begin_ns, [this](Profile& chunk) { add(chunk); });
  }
  must_reload_ |= is_frozen_;  // what came after the freeze was passed over
  if (names_->size() > most_names_ && !everything_) most_names_ = 2 * names_->size();
}

void LiveProfile::show_everything(bool everything) {
  shows_everything_ = everything;
  if (!everything || everything_) return;
  everything_.emplace(settings_.most_entries);
  if (has_session()) reload();
}

void LiveProfile::freeze(bool frozen) {
  is_frozen_ = frozen;
  update();
}

void LiveProfile::reset(uint64_t now_ns) {
  since_ns_ = std::max(now_ns, end_ns_);
  seconds_.clear();
  levels_.clear();
  if (everything_) everything_.emplace(settings_.most_entries);
}

bool LiveProfile::has_stacks() const {
  return std::ranges::any_of(info().runs,
                             [](const RunInfo& run) { return run.unwind != UnwindMethod::none; });
}

uint64_t LiveProfile::first_second() const {
  const uint64_t last = (end_ns_ + kSecondNs / 2) / kSecondNs;
  return last - std::min(last, settings_.window_s);
}

Interval LiveProfile::period() const {
  uint64_t begin_ns = std::max(since_ns_, shows_everything_ ? 0 : first_second() * kSecondNs);
  if (!info().runs.empty()) begin_ns = std::max(begin_ns, info().runs.front().start_ns);
  return {std::min(begin_ns, end_ns_), end_ns_};
}

bool LiveProfile::is_within_bounds(const Count& count) const {
  return middle_of(count) >= since_ns_ && count.begin_ns < end_ns_ + (count.span_ns == 0 ? 1 : 0);
}

bool LiveProfile::shows(const Count& count) const {
  if (const auto level = levels_.find(count.metric); level != levels_.end()) {
    return count.begin_ns == level->second.time_ns;
  }
  return is_within_bounds(count) &&
         (shows_everything_ || middle_of(count) / kSecondNs >= first_second());
}

std::vector<const LiveTally*> LiveProfile::tallies_of(MetricId metric) const {
  if (const auto level = levels_.find(metric); level != levels_.end())
    return {&level->second.tally};
  if (shows_everything_) return {&everything_->tally()};
  std::vector<const LiveTally*> tallies;
  for (const auto& [second, tally] : seconds_) tallies.push_back(&tally);
  return tallies;
}

// `time` is a reading's, or else a second. Null if that is too old to be shown.
LiveTally* LiveProfile::recent_tally(MetricId metric, uint64_t time) {
  if (info().metrics[metric].combining == Combining::sum) {
    return time >= first_second() ? &seconds_[time] : nullptr;
  }
  Reading& latest = levels_[metric];
  if (time > latest.time_ns) latest = {time};
  return time == latest.time_ns ? &latest.tally : nullptr;
}

void LiveProfile::add(Profile& chunk) {
  hide_interpreter_frames(chunk);
  if (!has_stacks()) {
    for (Stack& stack : chunk.stacks) stack.parent = kStackRoot;
  }
  LiveNames::Chunk numbers(*names_, chunk);
  // Each stack is walked once for all its time buckets and CPUs.
  absl::flat_hash_map<std::tuple<MetricId, uint32_t, StackId, uint64_t>, Amount> sums;
  sums.reserve(chunk.counts.size());
  const uint64_t first = first_second();
  for (const Count& count : chunk.counts) {
    const Metric& metric = info().metrics[count.metric];
    const bool is_level = metric.combining == Combining::level;
    uint64_t time = is_level ? count.begin_ns : middle_of(count) / kSecondNs;
    if (!is_level && time < first) time = 0;
    const bool is_wanted = is_level || time >= first || everything_;
    if (!is_wanted || count.samples == 0 || !is_within_bounds(count)) continue;
    sums[{count.metric, numbers.task(count), count.stack, time}] +=
        {count.samples, weight_of(count, metric)};
  }

  StackCharger charger(*names_, numbers, chunk);
  for (const auto& [row, amount] : sums) {
    const auto& [metric, task, stack, time] = row;
    LiveTally* recent = recent_tally(metric, time);
    const bool adds_up = everything_ && !levels_.contains(metric);
    const uint32_t stand_in = adds_up ? everything_->stand_in(*names_, task) : task;
    for (LiveTally::Key key : charger.keys_of(stack)) {
      key.metric = metric;
      key.task = task;
      if (recent != nullptr) recent->amounts[key] += amount;
      key.task = stand_in;
      if (adds_up) everything_->add(key, amount);
    }
  }
  if (everything_) everything_->stay_within_limit(*names_);
}

}  // namespace op
