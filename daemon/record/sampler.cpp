#include "daemon/record/sampler.h"

#include <algorithm>
#include <set>

#include "daemon/record/recorder.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

constexpr char kTrackingOverflowed[] = "overflows of a buffer of process records";
constexpr char kCpuNotSampled[] = "failures to sample a CPU that came online";

void add_loss(Collector& collector, uint64_t samples) {
  if (samples != 0) collector.add({.body = LostRecord{samples}});
}

}  // namespace

Sampler::Sampler(const RecorderSettings& settings, const PerfPolicy& policy, SamplingPlan& plan,
                 const Notify& notify)
    : plan_(plan),
      tracking_decoder_(plan.tracking_attr()),
      sampling_(settings.scope == Scope::command && settings.sample_from_exec) {
  const std::vector<int> cpus = online_cpus();
  known_cpus_.insert(cpus.begin(), cpus.end());
  reserve_descriptors(cpus.size() * (plan.events().size() + 3));
  create_channels(cpus, plan.ring_sizes(cpus.size(), lockable_bytes(policy, cpus.size())));
  index_sources();
  plan.fit_to_rings(ring_sizes_.samples, notify);
  for (const PlannedEvent& planned : plan.events()) {
    decoders_.emplace_back(plan.sampling_attr(planned, planned.event.encodings.at(0)));
  }
  if (settings.scope == Scope::process) {
    attach(settings.pid);
  } else if (!open_on(settings.scope == Scope::system ? kEveryTask : settings.pid)) {
    fail("the command was killed before it could start");
  }
}

// The user's other profilers share the allowance, so only trying tells what is left of it.
void Sampler::create_channels(const std::vector<int>& cpus, RingSizes sizes) {
  while (channels_.size() < cpus.size()) {
    if (auto channel = CpuChannel::create(cpus[channels_.size()], sizes, plan_)) {
      channels_.push_back(std::move(channel));
      continue;
    }
    channels_.clear();
    const auto smaller = sizes.smaller(plan_.min_ring_bytes());
    if (!smaller) {
      fail("cannot lock even {} KiB per CPU for the ring buffers. {}",
           (sizes.samples + sizes.tracking) / 1024, kLockedMemoryAdvice);
    }
    sizes = *smaller;
  }
  ring_sizes_ = sizes;
}

void Sampler::index_sources() {
  sources_.clear();
  for (const auto& channel : channels_) sources_.push_back(&channel->tracking());
  for (const auto& channel : channels_) sources_.push_back(&channel->samples());
}

bool Sampler::open_on(pid_t task) {
  return std::all_of(channels_.begin(), channels_.end(),
                     [&](const auto& channel) { return channel->open(task, plan_, event_ids_); });
}

// An event covers one thread and those that it starts later, so threads that start meanwhile need
// another round. A process that churns threads always has new ones, but they soon all inherit.
void Sampler::attach(pid_t process) {
  constexpr int kMaxRounds = 8;
  std::set<pid_t> seen;
  bool attached = false;
  for (int round = 0; round < kMaxRounds; ++round) {
    std::vector<pid_t> threads = list_threads(process);
    std::erase_if(threads, [&](pid_t thread) { return !seen.insert(thread).second; });
    if (threads.empty()) break;
    if (round > 0) duplicates_.emplace();
    reserve_descriptors(threads.size() * channels_.size() * (plan_.events().size() + 1));
    for (const pid_t thread : threads) attached |= open_on(thread);
  }
  if (!attached) fail("there is no running process {}", process);
}

void Sampler::set_sampling(bool on) {
  if (on == sampling_) return;
  for (const auto& channel : channels_) channel->set_sampling(on);
  sampling_ = on;
}

// A mapping or a fork is in its ring before any sample that depends on it is taken. So it is
// enough that the horizon is fixed before the rings are looked at.
void Sampler::drain(Collector& collector, const RecordClock& clock, bool overloaded) {
  const uint64_t horizon_ns = clock.now_ns();
  for (const auto& channel : channels_) {
    channel->tracking().refresh();
    channel->samples().reader().refresh();
  }
  merge_by_time(sources_, horizon_ns, [&](size_t source, const TimedRecord& record) {
    if (blind_until_ns_ && record.time_ns > *blind_until_ns_) {
      blind_until_ns_.reset();
      collector.forget_processes();
    }
    if (source >= channels_.size()) {
      const char* cause = blind_until_ns_ ? kProcessRecordsLost
                          : overloaded    ? loss::kOverload
                                          : nullptr;
      take_sample(collector, *channels_[source - channels_.size()], record.bytes, cause);
    } else if (record.bytes.empty()) {
      ++collector.ledger().incidents[kTrackingOverflowed];
      blind_until_ns_ = clock.now_ns();
    } else {
      take_tracking(collector, record.bytes);
    }
  });
}

void Sampler::take_tracking(Collector& collector, std::string_view bytes) {
  const Record record = tracking_decoder_.decode(bytes);
  const auto* exit = std::get_if<ExitRecord>(&record.body);
  if (exit != nullptr && duplicates_) duplicates_->forget(exit->tid);
  collector.add(record);
}

// A sample is only counted, under `cause_of_loss`, unless that is null.
void Sampler::take_sample(Collector& collector, CpuChannel& channel, std::string_view bytes,
                          const char* cause_of_loss) {
  const uint64_t id = decoders_.front().id_of(bytes);
  const auto known = event_ids_.find(id);
  const MetricId event = known != event_ids_.end() ? known->second : 0;
  Record record = decoders_[event].decode(bytes);
  if (const auto* sample = std::get_if<SampleRecord>(&record.body)) {
    if (duplicates_ && !duplicates_->accept(*sample, event, id)) return;
    if (cause_of_loss != nullptr) {
      ++collector.ledger().received;
      ++collector.ledger().lost[cause_of_loss];
      return;
    }
    if (known == event_ids_.end()) record.body = MalformedRecord{};
  } else if (const auto* lost = std::get_if<LostRecord>(&record.body)) {
    return add_loss(collector, channel.newly_lost(*lost));
  }
  collector.add(record, event);
}

bool Sampler::is_behind() {
  return std::any_of(channels_.begin(), channels_.end(), [](const auto& channel) {
    RingReader& reader = channel->samples().reader();
    reader.refresh();
    return reader.unread_bytes() > reader.capacity() / 2;
  });
}

void Sampler::settle_losses(Collector& collector) {
  for (const auto& channel : channels_) add_loss(collector, channel->newly_lost());
}

void Sampler::follow_cpus(Collector& collector) {
  for (const int cpu : online_cpus()) {
    auto found = std::find_if(channels_.begin(), channels_.end(),
                              [&](const auto& channel) { return channel->cpu() == cpu; });
    try {
      if (found == channels_.end()) {
        auto channel = CpuChannel::create(cpu, ring_sizes_, plan_);
        if (!channel) fail("no memory for a ring");
        found = channels_.insert(found, std::move(channel));
        index_sources();
      }
      CpuChannel& channel = **found;
      if (!channel.has_stopped()) continue;
      add_loss(collector, channel.newly_lost());
      channel.close_events();
      channel.open(kEveryTask, plan_, event_ids_);
      channel.set_sampling(sampling_);
      collector.forget_processes();  // whatever they did on that CPU went unseen
    } catch (const Error&) {
      // It may just have gone offline again. The next call tries once more.
      if (found != channels_.end()) (*found)->close_events();
      ++collector.ledger().incidents[kCpuNotSampled];
    }
  }
}

void Sampler::report_new_cpus(Collector& collector, const Notify& notify) {
  for (const int cpu : online_cpus()) {
    if (!known_cpus_.insert(cpu).second) continue;
    ++collector.ledger().incidents[kCpuNotSampled];
    notify(fmt::format(
        "CPU {} has come online, and what runs there is not sampled. Record again to include it",
        cpu));
  }
}

void Sampler::add_descriptors(std::vector<pollfd>& descriptors) const {
  for (const auto& channel : channels_) {
    for (const int ring : channel->ring_fds()) descriptors.push_back({ring, POLLIN, 0});
  }
}

}  // namespace op
