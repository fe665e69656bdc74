#include "libpp/fleet/push/pusher.h"

#include <algorithm>

#include "libop/base/byte_reader.h"
#include "libop/base/checksum.h"
#include "libop/base/clock.h"
#include "libop/base/program/progress.h"
#include "libop/base/text.h"
#include "libop/session/hosts.h"
#include "libop/session/reading/interpreter_frames.h"
#include "libpp/select/specification.h"

namespace op::fleet {
namespace {

constexpr size_t kLongestName = 255;
constexpr uint64_t kCountsPerBatch = 150'000;
constexpr uint64_t kFlushDelayS = 5;  // by when a recorder has written a moment's samples
constexpr uint64_t kTrustNs = 3600 * kSecondNs;

bool is_finished(const SessionInfo& info) {
  return !info.runs.empty() && info.runs.back().finished;
}

uint32_t week_of_stretch(const Stretch& stretch) {
  return week_of(stretch.key.begin_s / kDayS);
}

// How many of the first stretches make one batch.
size_t batch_length(std::span<const Stretch> stretches) {
  size_t length = 1;
  for (uint64_t counts = stretches[0].held.counts; length < stretches.size(); ++length) {
    counts += stretches[length].held.counts;
    if (counts > kCountsPerBatch ||
        week_of_stretch(stretches[length]) != week_of_stretch(stretches[0]))
      break;
  }
  return length;
}

// By stack: the frame that a flat report charges in place of an interpreter's own, or 0.
std::vector<uint64_t> charged_frames(Batch& batch, const FleetIds& ids) {
  Profile& profile = batch.profile;
  std::vector<uint64_t> charged(profile.stacks.size());
  if (!has_scripts(profile)) return charged;
  std::vector<StackId> sampled;
  for (const std::vector<Count>& counts : batch.counts) {
    for (const Count& count : counts) sampled.push_back(count.stack);
    profile.counts.insert(profile.counts.end(), counts.begin(), counts.end());
  }
  hide_interpreter_frames(profile);
  const std::vector<Count> shortened = std::exchange(profile.counts, {});
  for (size_t at = 0; at < sampled.size(); ++at) {
    const FrameId frame = profile.stacks[shortened[at].stack].frame;
    if (frame != profile.stacks[sampled[at]].frame) charged[sampled[at]] = ids.frames[frame];
  }
  return charged;
}

// The arrays of one row of samples.
struct CountColumns {
  std::vector<uint64_t> contexts, callers, frames, charged, samples, weights, begins_ns, spans_ns;
  uint64_t weight = 0;

  CountColumns() = default;
  CountColumns(std::vector<Count> counts, const Profile& profile, const FleetIds& ids,
               const std::vector<uint64_t>& charged_by_stack, const Metric& metric) {
    // In the same order every minute, they compress far better.
    std::ranges::sort(counts, {}, [&](const Count& count) {
      const Stack& stack = profile.stacks[count.stack];
      return std::tuple(ids.contexts[count.context], ids.callers_of(stack),
                        ids.frames[stack.frame]);
    });
    for (std::vector<uint64_t>* column :
         {&contexts, &callers, &frames, &charged, &samples, &weights, &begins_ns, &spans_ns}) {
      column->reserve(counts.size());
    }
    const bool is_level = metric.combining == Combining::level;
    for (const Count& count : counts) {
      const Stack& stack = profile.stacks[count.stack];
      contexts.push_back(ids.contexts[count.context]);
      callers.push_back(ids.callers_of(stack));
      frames.push_back(ids.frames[stack.frame]);
      charged.push_back(charged_by_stack[count.stack]);
      samples.push_back(count.samples);
      weights.push_back(count.weight);
      begins_ns.push_back(is_level ? count.begin_ns : 0);
      spans_ns.push_back(is_level ? count.span_ns : 0);
      weight += count.weight;
    }
  }
};

}  // namespace

void require_host(const std::string& name) {
  if (name.empty() || name.size() > kLongestName || printable(name) != name) {
    fail("\"{}\" cannot name a host; give --host up to {} bytes of printable UTF-8",
         printable(name), kLongestName);
  }
}

void require_label(const std::string& key, const std::string& value) {
  const std::vector<std::string> taken = specification_tags();
  if (!is_free_tag(key) || key.size() > kLongestName || key == dimension::kHost || key == "label" ||
      key == "all" || std::ranges::count(taken, key) != 0) {
    fail(
        "\"{}\" cannot name a label; use lower-case letters, digits, '-' and '_', and no tag of a "
        "profile specification, such as host or image",
        printable(key));
  }
  if (value.empty() || value.size() > kLongestName) {
    fail("the label {} needs a value of 1 to {} bytes", key, kLongestName);
  }
}

Pusher::Pusher(const Store& store, const Path& session, Origin origin, SearchPaths paths,
               Notify notify)
    : store_(store),
      origin_(std::move(origin)),
      notify_(std::move(notify)),
      snapshot_(session),
      paths_(std::move(paths)) {
  paths_.session = snapshot_.held_path();
}

void Pusher::say(const std::string& notice) {
  constexpr size_t kMostNotices = 1000;
  if (said_.size() < kMostNotices && said_.insert(notice).second) notify_(notice);
}

void Pusher::check_session() {
  const Manifest& manifest = scan_.manifest();
  const std::string place = printable(snapshot_.first_path().native());
  if (find_dimension(manifest.info.declared, dimension::kHost) != nullptr) {
    fail("{} was put together from several hosts, so sending it would count their samples twice",
         place);
  }
  for (const auto& [key, value] : origin_.labels) {
    if (find_dimension(manifest.info.declared, key) != nullptr) {
      fail("{} has a dimension {} of its own; give the label another name", place, key);
    }
  }
  if (origin_.host.empty()) origin_.host = manifest.info.machine.host_name;
  require_host(origin_.host);
  const uint64_t session = checksum(origin_.host, manifest.session_id);
  if (dictionary_ && session != session_) asked_ns_ = 0;
  session_ = session;
  if (!dictionary_) dictionary_.emplace(store_, origin_.host, paths_);
}

void Pusher::ask_server(const About& about) {
  dictionary_->forget();
  described_.clear();
  on_server_.clear();
  const Rows rows = store_.server().select(
      "nnnnn",
      fmt::format("SELECT metric_number, toUInt32(time), span_s, total_samples, named_samples "
                  "FROM {} FINAL WHERE host = {} AND session = {} AND day >= toDate({})",
                  store_.name_of(kSamples), sql_literal(origin_.host), session_,
                  about.first_day()));
  for (size_t index = 0; index < rows.size(); ++index) {
    Rows::Row row = rows[index];
    const StretchKey key{static_cast<MetricId>(row.number()), static_cast<uint32_t>(row.number())};
    const Holding held{static_cast<uint32_t>(row.number()), row.number(), row.number()};
    if (std::ranges::count(kSpansS, held.span_s) == 0 || key.begin_s % held.span_s != 0) {
      fail("{} holds samples of {} that opfleet did not write", store_.server().name(),
           origin_.host);
    }
    if (held.samples != 0) on_server_[key].add(held);
  }
}

std::vector<Stretch> Pusher::due_stretches(const Holdings& session, const About& about,
                                           bool to_the_end, PushTotals& totals) const {
  const SessionInfo& info = scan_.manifest().info;
  const uint64_t now_s = wall_clock_ns() / kSecondNs;
  for (const auto& entry : session) totals.there += entry.second.samples;
  std::vector<Stretch> due = missing_stretches(session, on_server_);
  std::erase_if(due, [&](const Stretch& stretch) {
    const uint64_t missing = stretch.held.samples - held_within(on_server_, stretch).samples;
    totals.there -= missing;
    if (stretch.key.begin_s / kDayS < about.first_day()) {
      totals.too_old += missing;
      return true;
    }
    // Each flush may take some of these back.
    if (info.metrics[stretch.key.metric].restated && !is_finished(info)) {
      totals.unsettled += missing;
      return true;
    }
    return !to_the_end && stretch.end_s() + kFlushDelayS > now_s && stretch.key.begin_s <= now_s;
  });
  return due;
}

// A daemon's ledger changes with every flush, which alone is not worth a row.
void Pusher::describe_session(uint32_t week, bool with_ledger) {
  const SessionInfo& info = scan_.manifest().info;
  uint64_t stage = info.runs.size() + info.metrics.size() + info.declared.size();
  stage += std::ranges::count(info.runs, true, &RunInfo::finished);
  const uint64_t revision = stage + info.ledger().received;
  const uint64_t state = with_ledger ? revision : stage;
  if (described_[week] == state) return;
  Rows row(kSessions.columns);
  Manifest description{.info = info};
  for (RunInfo& run : description.info.runs) run.command_lines.clear();  // they may hold secrets
  row.add(week, session_, revision, origin_.host, encode_manifest(description));
  store_.insert(kSessions, row);
  described_[week] = state;
}

uint64_t Pusher::send(std::span<const Stretch> stretches) {
  Batch batch = scan_.read(stretches);
  const FleetIds ids = dictionary_->send(batch, week_of_stretch(stretches[0]));
  const std::vector<uint64_t> charged = charged_frames(batch, ids);
  std::vector<std::string> labels;
  uint64_t labels_hash = session_;
  for (const auto& [key, value] : origin_.labels) {
    labels_hash = checksum(labels.emplace_back(key + "=" + value), labels_hash);
  }

  Rows rows(kSamples.columns);
  uint64_t sent = 0;
  for (size_t index = 0; index < stretches.size(); ++index) {
    const Stretch& stretch = batch.stretches[index];
    const Holding before = held_within(on_server_, stretch);
    if (!stretch.held.has_more_than(before)) continue;  // it is damaged
    const Metric& metric = scan_.manifest().info.metrics[stretch.key.metric];
    const auto add = [&](uint32_t begin_s, const Holding& held, const CountColumns& counts) {
      rows.add(begin_s / kDayS, begin_s, held.span_s, origin_.host, labels, metric.name, session_,
               stretch.key.metric, checksum(bytes_of(stretch.key.metric), labels_hash),
               stretch.held.revision(), batch.last_ns[index], counts.samples.size(), held.samples,
               held.named, counts.weight, counts.contexts, counts.callers, counts.frames,
               counts.charged, counts.samples, counts.weights, counts.begins_ns, counts.spans_ns);
    };
    add(stretch.key.begin_s, stretch.held,
        CountColumns(std::move(batch.counts[index]), batch.profile, ids, charged, metric));
    // Empty rows replace its other minutes, even those that are still on their way. They are in
    // the same block, day and shard, so the server takes all or none.
    for (uint32_t later_s = kMinuteS; later_s < stretch.held.span_s; later_s += kMinuteS) {
      add(stretch.key.begin_s + later_s, {}, {});
    }
    sent += stretch.held.samples - before.samples;
    replace_stretch(on_server_, stretch);
  }
  batch = {};
  store_.insert(kSamples, rows);
  return sent;
}

PushTotals Pusher::push(bool to_the_end) {
  const Holdings session = scan_.survey();
  check_session();
  uint64_t asked_ns = std::exchange(asked_ns_, 0);  // so that a throw leaves it so
  const About about = store_.about();
  if (asked_ns == 0 || monotonic_ns() - asked_ns > kTrustNs || about.changed_ns != setup_ns_) {
    ask_server(about);
    asked_ns = monotonic_ns();
    setup_ns_ = about.changed_ns;
  }
  to_the_end |= is_finished(scan_.manifest().info);

  PushTotals totals;
  const std::vector<Stretch> due = due_stretches(session, about, to_the_end, totals);
  Progress progress("Sending");
  for (std::span rest(due); !rest.empty();) {
    const size_t length = batch_length(rest);
    describe_session(week_of_stretch(rest[0]), to_the_end);
    totals.sent += send(rest.first(length));
    dictionary_->rest();
    for (const std::string& problem : dictionary_->take_problems()) say(problem);
    rest = rest.subspan(length);
    progress.update(due.size() - rest.size(), due.size());
  }
  // A run may end without another sample.
  if (due.empty() && !on_server_.empty()) {
    describe_session(week_of(on_server_.rbegin()->first.begin_s / kDayS), to_the_end);
  }
  for (const std::string& file : scan_.damaged()) {
    say(
        fmt::format("warning: sample file {} is damaged or cannot be read; the samples in its "
                    "sound parts were sent",
                    printable((snapshot_.first_path() / file).native())));
  }
  totals.is_damaged = !scan_.damaged().empty();
  asked_ns_ = asked_ns;
  return totals;
}

}  // namespace op::fleet
