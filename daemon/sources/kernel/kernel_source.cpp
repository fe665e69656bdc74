#include "daemon/sources/kernel/kernel_source.h"

#include <algorithm>

#include "daemon/sources/kernel/coverage/coverage_meter.h"
#include "daemon/sources/kernel/detuning.h"
#include "daemon/sources/kernel/duplicate_filter.h"
#include "daemon/sources/kernel/perf_records.h"
#include "daemon/sources/kernel/sampler.h"
#include "daemon/sources/kernel/still/frame_catcher.h"
#include "daemon/sources/kernel/task_family.h"
#include "daemon/sources/wall/wall_clock.h"
#include "libop/perf/tasks.h"
#include "libop/session/metrics/waiting.h"

namespace op {
namespace {

constexpr char kTrackingOverflowed[] = "overflows of a buffer of process records";

Metric metric_of(const PlannedEvent& planned) {
  const Event& event = planned.event;
  if (planned.is_wall_clock()) {
    Metric wall = wall_clock_metric(planned.period());
    wall.kernel = event.kernel;
    return wall;
  }
  const Unit unit = unit_named(event.unit);
  return {.name = event.name,
          .description = event.description,
          .count = planned.period(),
          .frequency_hz = planned.varies_period() ? planned.rate_hz : 0,
          .unit_mask = event.unit_mask,
          .unit_mask_description = event.unit_mask_description,
          .kernel = event.kernel,
          .user = event.user,
          .unit = unit,
          .quantity = unit == Unit::nanoseconds ? kCpuTime : ""};
}

class KernelSource final : public Source {
 public:
  explicit KernelSource(const SourceContext& context);

  void declare(RecordingInfo& recording) const override {
    for (const PlannedEvent& planned : plan_.events()) {
      recording.metrics.push_back(metric_of(planned));
    }
    if (wall_) std::ranges::copy(waiting_dimensions(), std::back_inserter(recording.declared));
    recording.run.stack_copy_bytes = plan_.stack_copy_bytes();
  }
  void configure(CollectorSettings& settings) const override {
    settings.machine = plan_.machine();
    settings.call_chain_limit = plan_.call_chain_limit();
  }

  void set_sampling(bool on) override {
    if (wall_ && !on) wall_->set_sampling(false);
    sampler_.set_sampling(on);
    if (wall_ && on) wall_->set_sampling(true);
    coverage_.set_sampling(on);
  }
  void add_descriptors(std::vector<pollfd>& descriptors) const override {
    sampler_.add_descriptors(descriptors, catcher_ ? catcher_->bell() : std::nullopt);
    if (wall_) wall_->add_descriptors(descriptors);
  }
  std::span<RecordQueue* const> refresh() override;
  void charge(size_t queue, const TimedRecord& record, Collector& collector) override;
  void finish_pass(uint64_t horizon_ns, Collector& collector) override {
    if (wall_) wall_->finish_pass(horizon_ns, collector);
  }
  bool is_behind() override { return sampler_.is_behind(); }
  void maintain(Collector& collector) override;
  void settle(Collector& collector) override {
    lose(sampler_.newly_lost(), collector);
    coverage_.settle(collector);
    if (wall_) wall_->settle(collector);
  }
  uint64_t time_to_fill_ns() const override { return plan_.time_to_fill_ns(sampler_.ring_bytes()); }
  void rescue() override { sampler_.rescue(); }

 private:
  // A record from a ring of samples.
  struct Taken {
    Record record;
    uint64_t id = 0;                // the kernel's, for the event
    std::optional<MetricId> event;  // in the plan
  };

  void take_tracking(const TimedRecord& timed, Collector& collector);
  Taken decode(RingQueue& ring, std::string_view bytes) const;
  void take_sample(CpuChannel& channel, std::string_view bytes, Collector& collector);
  // Nothing for a sample that is not to count.
  std::optional<uint64_t> value_of(const SampleRecord& record, const Taken& taken, MetricId event);
  void lose(uint64_t samples, Collector& collector) {
    const auto was_filled = [](const auto& channel) {
      return channel->samples().may_have_filled();
    };
    const bool lost_switches = wall_ && std::ranges::any_of(sampler_.channels(), was_filled);
    collector.lose(lost_switches ? loss::kTooManySwitches : loss::kRingOverflow, samples);
    coverage_.note_lost(samples);
  }

  const SourceContext context_;
  const PerfPolicy policy_ = PerfPolicy::current();
  SamplingPlan plan_;
  Sampler sampler_;
  CoverageMeter coverage_;
  const RecordDecoder tracking_decoder_;
  std::vector<RecordDecoder> decoders_;  // by event
  std::vector<RecordQueue*> queues_;     // the tracking rings, the rings of samples, the clocks'
  std::optional<DuplicateFilter> duplicates_;
  std::optional<TaskFamily> family_;
  Thinning thinning_;
  std::optional<FrameCatcher> catcher_;
  std::optional<WallClock> wall_;
};

KernelSource::KernelSource(const SourceContext& context)
    : context_(context),
      plan_(context.settings, policy_, context.notify),
      sampler_(context.settings, policy_, plan_, context.notify),
      coverage_(context_, plan_, sampler_),
      tracking_decoder_(plan_.tracking_attr()) {
  for (const PlannedEvent& planned : plan_.events()) {
    decoders_.emplace_back(plan_.sampling_attr(planned, planned.event.encodings.at(0)));
    if (!planned.is_wall_clock()) continue;
    const auto metric = static_cast<MetricId>(context.first_metric + decoders_.size() - 1);
    wall_.emplace(context, WallClock::Settings{metric, planned.tick_ns(),
                                               plan_.machine().value_or(Architecture::x86_64),
                                               planned.event.kernel});
  }
  if (context.interpreters != nullptr && !plan_.events().empty()) {
    catcher_.emplace(sampler_, *context.interpreters, context.clock);
  }
  if (sampler_.may_sample_twice()) duplicates_.emplace();
  if (!context.settings.cpu_wide) return;
  family_.emplace();  // a command joins it at its exec
  if (context.settings.scope != Scope::process) return;
  for (const pid_t thread : list_threads(context.settings.pids)) family_->add(thread);
}

std::span<RecordQueue* const> KernelSource::refresh() {
  if (catcher_) catcher_->answer_bell();
  queues_.clear();
  for (const auto& channel : sampler_.channels()) {
    channel->tracking().refresh();
    channel->samples().refresh();
    queues_.push_back(&channel->tracking());
  }
  for (const auto& channel : sampler_.channels()) queues_.push_back(&channel->samples());
  sampler_.clocks().refresh(queues_);
  return queues_;
}

void KernelSource::charge(size_t queue, const TimedRecord& record, Collector& collector) {
  const size_t cpus = sampler_.channels().size();
  if (queue < cpus) return take_tracking(record, collector);
  if (queue >= 2 * cpus) return coverage_.take_end(queue - 2 * cpus, record, collector);
  take_sample(*sampler_.channels()[queue - cpus], record.bytes, collector);
}

void KernelSource::take_tracking(const TimedRecord& timed, Collector& collector) {
  if (timed.bytes.empty()) {
    ++collector.ledger().incidents[kTrackingOverflowed];
    if (wall_) wall_->lose_track(timed.time_ns, collector);
    return collector.lose_track_until(context_.clock.now_ns());
  }
  const Record record = tracking_decoder_.decode(timed.bytes);
  const auto* exit = std::get_if<ExitRecord>(&record.body);
  if (exit != nullptr && duplicates_) duplicates_->forget(exit->tid);
  if (family_) family_->follow(record);
  if (wall_) wall_->follow(record, collector);
  charge_record(collector, record);
  if (catcher_) catcher_->follow(record);
}

KernelSource::Taken KernelSource::decode(RingQueue& ring, std::string_view bytes) const {
  for (;; bytes = ring.front().value_or(TimedRecord()).bytes) {
    const uint64_t id = decoders_.front().id_of(bytes);
    const std::optional<MetricId> event = sampler_.event_of(id);
    const Taken taken{decoders_[event.value_or(0)].decode(bytes), id, event};
    if (!was_recalled(&ring.recalled())) return taken;
  }
}

void KernelSource::take_sample(CpuChannel& channel, std::string_view bytes, Collector& collector) {
  RingQueue& ring = channel.samples();
  Taken taken = decode(ring, bytes);
  const uint64_t previous_ns = channel.note_record(taken.record.time_ns);
  if (const auto* change = std::get_if<SwitchRecord>(&taken.record.body); change && wall_) {
    return wall_->take_switch(taken.record.time_ns, *change, collector);
  }
  if (const auto* lost = std::get_if<LostRecord>(&taken.record.body)) {
    if (wall_ && ring.may_have_filled()) wall_->lose_track(previous_ns, collector);
    return lose(channel.newly_lost(*lost), collector);
  }
  const auto* record = std::get_if<SampleRecord>(&taken.record.body);
  if (record == nullptr) {
    channel.note_throttling({taken.record.time_ns, bytes});
    return charge_record(collector, taken.record);
  }
  if (!taken.event) return collector.lose(loss::kMalformed, 1);
  const MetricId event = *taken.event;
  const std::optional<uint64_t> value = value_of(*record, taken, event);
  if (!value) return;

  const std::shared_ptr<const InterpretedStack> interpreted =
      catcher_ ? catcher_->frames_of(*record, taken.record.time_ns, channel.cpu()) : nullptr;
  while (record != nullptr) {
    Sample sample = sample_of(*record, taken.record.time_ns, context_.first_metric + event);
    sample.value = *value;
    sample.interpreted = interpreted.get();
    sample.recalled = &ring.recalled();
    const bool is_wall = plan_.events()[event].is_wall_clock();
    if (is_wall && wall_ ? wall_->take_sample(sample, collector) : collector.add(sample)) return;
    taken = decode(ring, {});  // which finds it recalled, and reads the copy
    record = std::get_if<SampleRecord>(&taken.record.body);
  }
}

std::optional<uint64_t> KernelSource::value_of(const SampleRecord& record, const Taken& taken,
                                               MetricId event) {
  if (family_ && !family_->owns(record, taken.record.time_ns)) return std::nullopt;
  if (duplicates_ && !duplicates_->accept(record, event, taken.id)) return std::nullopt;
  const PlannedEvent& planned = plan_.events()[event];
  uint64_t value = record.period;
  if (planned.is_detuned) value = planned.varies_period() ? retuned(value) : planned.period();
  coverage_.note_tick(event, record, value);
  if (planned.is_detuned && !planned.is_wall_clock() && !thinning_.keeps_next())
    return std::nullopt;
  return value;
}

void KernelSource::maintain(Collector& collector) {
  coverage_.read_accounts();
  if (catcher_) catcher_->maintain();
  if (wall_) wall_->maintain(collector);
  if (context_.settings.scope == Scope::system) {
    sampler_.follow_cpus(collector);
  } else {
    sampler_.report_new_cpus(collector, context_.notify);
  }
}

}  // namespace

std::unique_ptr<Source> make_kernel_source(const SourceContext& context) {
  return std::make_unique<KernelSource>(context);
}

}  // namespace op
