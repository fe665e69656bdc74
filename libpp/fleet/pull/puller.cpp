#include "libpp/fleet/pull/puller.h"

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/base/program/progress.h"
#include "libpp/fleet/pull/dictionary_reader.h"
#include "libpp/fleet/pull/recordings.h"

namespace op::fleet {
namespace {

// How many stored counts one query adds up. It bounds the memory of the server, and our own.
constexpr uint64_t kEntriesPerQuery = 1'500'000;
constexpr uint64_t kFlatEntriesPerQuery = 30'000'000;  // which add up to far fewer
// A row has a whole minute's counts, so the server's usual blocks would outgrow the CPU's caches.
constexpr uint64_t kRowsPerBlock = 256;
constexpr uint64_t kComfortableCounts = 1'000'000;

uint32_t comfortable_bucket_s(const std::vector<SeriesDay>& inventory) {
  uint64_t entries = 0;
  for (const SeriesDay& each : inventory) entries += each.entries;
  for (const uint32_t span_s : kSpansS) {
    if (entries / (span_s / kMinuteS) <= kComfortableCounts) return span_s;
  }
  return kDayS;
}

class Puller {
 public:
  Puller(const Store& store, const Query& query, const PullPlan& plan,
         const SessionDirectory& directory)
      : store_(store),
        query_(query),
        plan_(plan),
        inventory_(take_inventory(store, query)),
        recordings_(store, query, inventory_),
        writer_(directory, recordings_.united(),
                {.mode = WriterSettings::Mode::staged, .compact = false}) {
    if (plan_.bucket_s == 0) plan_.bucket_s = comfortable_bucket_s(inventory_);
    const RecordingInfo& united = recordings_.united();
    if (plan.widen) plan.widen(united.metrics, plan_);
    plan_.origins |= united.separation.contains(dimension::kRun) ||
                     std::ranges::count(united.metrics, Combining::level, &Metric::combining) != 0;
    std::ranges::stable_sort(inventory_, {},
                             [&](const SeriesDay& each) { return metric_of(each); });
  }

  PullTotals run(const Notify& notify) {
    Progress progress("Fetching");
    for (std::span<const SeriesDay> rest(inventory_); !rest.empty();) {
      const size_t length = query_length(rest);
      add_counts(rest.first(length));
      rest = rest.subspan(length);
      progress.update(inventory_.size() - rest.size(), inventory_.size());
    }
    for (const auto& [image, names] : dictionary_.take_names()) {
      writer_.keep_names(profile_.images[image], names);
    }
    writer_.runs() = recordings_.runs();
    writer_.finish();
    if (dictionary_.missing() != 0) {
      notify(
          fmt::format("warning: {} lacks {} of the frames, stacks and programs of these samples, "
                      "which show as [unknown] or [truncated]; a replica may be behind",
                      store_.server().name(), dictionary_.missing()));
    }
    return {samples_, recordings_.host_count(), plan_.bucket_s};
  }

 private:
  MetricId metric_of(const SeriesDay& each) const { return recordings_.find(each.series)->metric; }

  // One query is about one metric and one day.
  size_t query_length(std::span<const SeriesDay> rest) const {
    const uint64_t limit = plan_.callers || plan_.origins ? kEntriesPerQuery : kFlatEntriesPerQuery;
    size_t length = 1;
    for (uint64_t entries = rest[0].entries; length < rest.size(); ++length) {
      const SeriesDay& next = rest[length];
      entries += next.entries;
      if (entries > limit || next.day != rest[0].day || metric_of(next) != metric_of(rest[0]))
        break;
    }
    return length;
  }

  // Each shard answers for its own hosts. The session adds up what two of them both have.
  Rows select_counts(std::span<const SeriesDay> series, bool is_level) const {
    const uint32_t bucket_s = plan_.origins ? plan_.bucket_s : kDayS;
    const bool is_charged = !plan_.callers && !plan_.interpreter_frames;
    std::string keys = "context_id, f";
    std::string arrays =
        "counts.context AS context_id, counts.frame AS frame_id, counts.samples AS n, "
        "counts.weight AS w";
    if (is_charged) arrays += ", counts.charged AS charged_id";
    const auto column = [&](bool is_used, std::string name, std::string_view array = {}) {
      if (!is_used) return std::string("0");
      keys += ", " + name;
      if (!array.empty()) arrays += fmt::format(", counts.{} AS {}", array, name);
      return name;
    };
    const std::string origin = column(plan_.origins, "series");
    const std::string callers = column(plan_.callers, "callers_id", "callers");
    // A reading of a level keeps its own time.
    const std::string begin =
        is_level ? column(true, "reading_ns", "begin_ns")
                 : column(bucket_s < kDayS, fmt::format("intDiv(toUInt32(time), {})", bucket_s));
    const std::string widest = bucket_s < kDayS ? "max(span_s)" : "0";
    const std::string span = is_level ? column(true, "reading_span_ns", "span_ns") : widest;
    std::vector<uint64_t> ids;
    for (const SeriesDay& each : series) ids.push_back(each.series);
    return store_.server().select(
        "nnnnnnnn",
        fmt::format(
            "SELECT context_id, {} AS c, {} AS f, {} AS o, {} AS b, {} AS s, sum(n), sum(w) "
            "FROM {} FINAL ARRAY JOIN {} WHERE day = toDate({}) AND {} AND host >= {} AND host <= "
            "{} AND series IN ids GROUP BY {} SETTINGS distributed_group_by_no_merge = 1, "
            "max_block_size = {}",
            callers, is_charged ? "if(charged_id = 0, frame_id, charged_id)" : "frame_id", origin,
            begin, span, store_.name_of(kSamples), arrays, series[0].day, period_condition(query_),
            sql_literal(series.front().host), sql_literal(series.back().host), keys, kRowsPerBlock),
        ids);
  }

  ContextId context_of(const Recordings::Series* series, uint64_t id) {
    const auto [known, is_new] =
        contexts_.try_emplace({series ? series->part : 0, id}, profile_.contexts.size());
    if (!is_new) return known->second;
    Context context = dictionary_.context(id);
    context.run = series ? recordings_.run_number(series->part, context.run) : 0;
    if (series != nullptr) {
      const std::vector<Label>& labels = recordings_.part(series->part).labels;
      context.labels.insert(context.labels.begin(), labels.begin(), labels.end());
      std::ranges::stable_sort(context.labels, {}, &Label::tag);
    }
    profile_.contexts.push_back(std::move(context));
    return known->second;
  }

  void add_counts(std::span<const SeriesDay> series) {
    const MetricId metric = metric_of(series[0]);
    const bool is_level = recordings_.united().metrics[metric].combining == Combining::level;
    const Rows rows = select_counts(series, is_level);
    for (size_t index = 0; index < rows.size(); ++index) {
      Rows::Row row = rows[index];
      dictionary_.want_context(row.number());
      const uint64_t callers = row.number();
      dictionary_.want_stack(callers, row.number());
    }
    dictionary_.fetch(week_of(series[0].day));

    Interval covered = series[0].time;
    for (const SeriesDay& each : series) {
      covered = {std::min(covered.begin_ns, each.time.begin_ns),
                 std::max(covered.end_ns, each.time.end_ns)};
      if (plan_.origins) continue;
      recordings_.count_samples(
          recordings_.run_number(recordings_.find(each.series)->part, kMerged), each.samples);
    }
    profile_.counts.clear();
    profile_.counts.reserve(rows.size());
    for (size_t index = 0; index < rows.size(); ++index) {
      Count count = read_count(rows[index]);
      count.metric = metric;
      if (!is_level) place_in_time(count, covered);
      if (plan_.origins)
        recordings_.count_samples(profile_.contexts[count.context].run, count.samples);
      samples_ += count.samples;
      profile_.counts.push_back(count);
    }
    writer_.flush(profile_, {});
  }

  Count read_count(Rows::Row row) {
    const uint64_t context = row.number();
    const uint64_t callers = row.number();
    const StackId stack = dictionary_.stack(callers, row.number());
    const uint64_t origin = row.number();
    const Recordings::Series* series = plan_.origins ? recordings_.find(origin) : nullptr;
    if (plan_.origins && series == nullptr)
      fail("{} sent samples that were not asked for", store_.server().name());
    return {
        0,           stack, context_of(series, context), row.number(), row.number(), row.number(),
        row.number()};
  }

  // The server gave the number of its bucket, and in seconds the longest row in it.
  void place_in_time(Count& count, Interval covered) const {
    constexpr uint64_t kMinuteNs = kMinuteS * kSecondNs;
    covered.end_ns += (kMinuteNs - covered.end_ns % kMinuteNs) % kMinuteNs;
    Interval bucket = covered;
    if (plan_.origins && plan_.bucket_s < kDayS) {
      bucket.begin_ns = count.begin_ns * plan_.bucket_s * kSecondNs;
      bucket.end_ns =
          bucket.begin_ns + std::max<uint64_t>(plan_.bucket_s, count.span_ns) * kSecondNs;
    }
    // Not beyond what was asked for, or a report of that very period would leave it out.
    const Interval period = query_.period.value_or(bucket);
    count.begin_ns = std::max(bucket.begin_ns, period.begin_ns);
    count.span_ns = std::max(std::min(bucket.end_ns, period.end_ns), count.begin_ns + kMinuteNs) -
                    count.begin_ns;
  }

  const Store& store_;
  const Query& query_;
  PullPlan plan_;
  std::vector<SeriesDay> inventory_;
  Recordings recordings_;
  SessionWriter writer_;
  Profile profile_;
  DictionaryReader dictionary_{store_, profile_};
  absl::flat_hash_map<std::pair<size_t, uint64_t>, ContextId> contexts_;  // by part and ID
  uint64_t samples_ = 0;
};

}  // namespace

PullTotals pull(const Store& store, const Query& query, const PullPlan& plan,
                const SessionDirectory& directory, const Notify& notify) {
  return Puller(store, query, plan, directory).run(notify);
}

}  // namespace op::fleet
