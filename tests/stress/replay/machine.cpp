#include "tests/stress/replay/machine.h"

#include <deque>

#include "daemon/record/flusher.h"
#include "daemon/record/system/live_system.h"
#include "daemon/sources/kernel/perf_records.h"
#include "libop/session/writing/session_writer.h"
#include "tests/stress/replay/simulated_ring.h"
#include "tests/support/synthetic_records.h"

namespace op::stress {
namespace {

constexpr int32_t kFirstPid = 5'000'000;  // above any real one
constexpr size_t kTaskOffset = 24;        // then come the time and the CPU

uint64_t thread_cpu_ns() {
  return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

class TimedSink final : public ProfileSink {
 public:
  TimedSink(ProfileSink& sink, ReplayCost& cost) : sink_(sink), cost_(cost) {}

  void flush(const Profile& batch, const Ledger& ledger) override {
    sink_.flush(batch, ledger);
    const uint64_t before_ns = std::exchange(cost_.flushing_ns, thread_cpu_ns());
    cost_.longest_flush_ns = std::max(cost_.longest_flush_ns, cost_.flushing_ns - before_ns);
  }
  void keep_image(const Image& image, const ImageCopy& copy) override {
    sink_.keep_image(image, copy);
  }
  void rewrite(const Image& application, const std::function<void(Profile&)>& edit) override {
    sink_.rewrite(application, edit);
  }

 private:
  ProfileSink& sink_;
  ReplayCost& cost_;
};

class SimulatedMachine {
 public:
  SimulatedMachine(const ReplaySettings& settings, const SamplingPlan& plan, const Script& script);
  ReplayCost run();

 private:
  RecordingInfo describe() const;
  void fill_rings();
  void drain_rings();
  void flush();
  void wait_for_flush();

  const ReplaySettings& settings_;
  const Script& script_;
  const RecordClock clock_;
  const uint64_t start_ns_ = clock_.now_ns();
  const uint64_t period_ns_ = kSecondNs / settings_.rate_hz;
  const RecordDecoder decoder_;
  std::deque<SimulatedRing> rings_;
  std::vector<RecordQueue*> sources_;
  uint64_t samples_per_pass_ = 0;
  uint64_t written_ = 0;
  uint64_t flushed_ = 0;
  ReplayCost cost_;

  LiveSystem system_;
  Collector collector_;
  SessionDirectory directory_{settings_.session_dir, SessionDirectory::Policy::personal};
  SessionWriter writer_{directory_, describe(), {}};
  TimedSink sink_{writer_, cost_};
  Flusher flusher_{nullptr};
};

SimulatedMachine::SimulatedMachine(const ReplaySettings& settings, const SamplingPlan& plan,
                                   const Script& script)
    : settings_(settings),
      script_(script),
      decoder_([&] {
        perf_event_attr attr = attr_of(plan);
        attr.sample_period = period_ns_;
        return attr;
      }()),
      system_(clock_, {!plan.samples_kernel(), ""}),
      collector_({.unwind = settings.unwind, .machine = plan.machine()}, system_) {
  collector_.set_clock_offset(clock_.epoch_offset_ns());
  const uint64_t ring_bytes = plan.ring_sizes(settings.cpus, UINT64_MAX).samples;
  // The recorder wakes at a ring's watermark, or after a twentieth of a second.
  samples_per_pass_ = settings.cpus * std::min(plan.wakeup_bytes(ring_bytes) /
                                                   script.sample(script.length / 2).size,
                                               settings.rate_hz / 20);
  for (size_t cpu = 0; cpu < settings.cpus; ++cpu) {
    sources_.push_back(&rings_.emplace_back(ring_bytes, decoder_).source());
    const int32_t pid = kFirstPid + static_cast<int32_t>(cpu);
    collector_.follow(start_ns_, NameRecord{pid, pid, "replayed", true});
    for (const ProcessSnapshot::Region& region : script.regions) {
      MappingRecord mapping = region.mapping;
      mapping.pid = mapping.tid = pid;
      mapping.path = region.path;
      collector_.follow(start_ns_, mapping);
    }
  }
}

RecordingInfo SimulatedMachine::describe() const {
  return {.machine = {.cpu_count = static_cast<uint32_t>(settings_.cpus)},
          .metrics = {{.name = "CPU_CLOCK",
                       .count = period_ns_,
                       .unit = Unit::nanoseconds,
                       .quantity = kCpuTime}},
          .run = {.recorder = "stress_replay", .unwind = settings_.unwind}};
}

void SimulatedMachine::fill_rings() {
  const uint64_t end = std::min(written_ + samples_per_pass_, settings_.samples);
  for (; written_ < end; ++written_) {
    const auto cpu = static_cast<int32_t>(written_ % settings_.cpus);
    const uint64_t time_ns = start_ns_ + written_ * period_ns_ / settings_.cpus;
    // Each CPU is at its own place in the script.
    const uint64_t number = cpu * (settings_.samples / settings_.cpus) + written_ / settings_.cpus;
    PackedSample& sample = script_.sample(number);
    const std::string task =
        test::RecordWriter::pack(kFirstPid + cpu, kFirstPid + cpu, time_ns, cpu);
    task.copy(&sample.head[kTaskOffset], task.size());
    rings_[cpu].write(sample);
  }
  for (SimulatedRing& ring : rings_) ring.evict_from_cache();
}

void SimulatedMachine::drain_rings() {
  const uint64_t before_ns = thread_cpu_ns();
  merge_by_time(sources_, kEndOfTime, [&](size_t, const TimedRecord& record) {
    charge_record(collector_, decoder_.decode(record.bytes));
  });
  cost_.collecting_ns += thread_cpu_ns() - before_ns;
}

void SimulatedMachine::flush() {
  wait_for_flush();
  flushed_ = written_;
  cost_.rows += collector_.pending_rows();
  const uint64_t before_ns = thread_cpu_ns();
  flusher_.start({collector_.take_batch(), system_.binaries().sweep(), &sink_, 1});
  cost_.collecting_ns += thread_cpu_ns() - before_ns;
}

void SimulatedMachine::wait_for_flush() {
  while (!flusher_.wait(kSecondNs)) {
  }
  if (const std::string error = flusher_.outcome().error; !error.empty()) throw Error(error);
}

ReplayCost SimulatedMachine::run() {
  while (written_ < settings_.samples) {
    fill_rings();
    drain_rings();
    // Stacks that came round again within a batch would be cheaper than a real machine's.
    const bool repeats =
        settings_.unwind == UnwindMethod::dwarf && written_ - flushed_ >= script_.length;
    if (repeats || collector_.pending_rows() > kFlushRows) flush();
  }
  flush();
  wait_for_flush();
  writer_.finish();
  return cost_;
}

}  // namespace

ReplayCost replay(const ReplaySettings& settings, const SamplingPlan& plan, const Script& script) {
  return SimulatedMachine(settings, plan, script).run();
}

}  // namespace op::stress
