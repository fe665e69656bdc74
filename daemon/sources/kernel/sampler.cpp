#include "daemon/sources/kernel/sampler.h"

#include <algorithm>
#include <set>

#include "libop/perf/tasks.h"

namespace op {
namespace {

constexpr char kCpuNotSampled[] = "failures to sample a CPU that came online";

}  // namespace

Sampler::Sampler(const RecorderSettings& settings, const PerfPolicy& policy, SamplingPlan& plan,
                 const Notify& notify)
    : settings_(settings), plan_(plan), sampling_(settings.starts_sampling()) {
  const std::vector<int> cpus = online_cpus();
  known_cpus_.insert(cpus.begin(), cpus.end());
  reserve_descriptors(cpus.size() * (plan.events().size() + 3));
  const uint64_t sharers = settings.probes ? 2 : 1;  // calls have rings of their own
  create_channels(cpus,
                  plan.ring_sizes(cpus.size(), lockable_bytes(policy, cpus.size()) / sharers));
  plan.fit_to_rings(ring_sizes_.samples, notify);
  if (settings.scope == Scope::process) {
    attach(settings.pids);
  } else if (!open_on(settings.scope == Scope::system ? kEveryTask : settings.pids.front())) {
    fail("the command was killed before it could start");
  }
  if (settings.scope != Scope::system) open_clocks(cpus);
  if (!settings.cpu_wide) return;
  for (const auto& channel : channels_) {
    channel->sample(kEveryTask, plan, event_ids_);
    channel->set_sampling(sampling_);
  }
}

// The user's other profilers share the allowance, so only trying tells what is left of it.
void Sampler::create_channels(const std::vector<int>& cpus, RingSizes sizes) {
  while (channels_.size() < cpus.size()) {
    if (auto channel = CpuChannel::create(cpus[channels_.size()], sizes, plan_, allowance_)) {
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

bool Sampler::open_on(pid_t task) {
  return std::all_of(channels_.begin(), channels_.end(), [&](const auto& channel) {
    return channel->track(task, plan_) &&
           (settings_.cpu_wide || channel->sample(task, plan_, event_ids_));
  });
}

void Sampler::open_clocks(const std::vector<int>& cpus) {
  const bool has_room = descriptor_limit() > 4 * cpus.size() * (plan_.events().size() + 3);
  const bool needs_ends = plan_.timer() && !settings_.cpu_wide && has_room;
  // Listed before any is opened, so that none has inherited another's.
  clocks_.open(list_threads(settings_.pids), needs_ends ? cpus : std::vector<int>());
}

// An event covers one thread and those that it starts later, so threads that start meanwhile need
// another round. A process that churns threads always has new ones, but they soon all inherit.
void Sampler::attach(const std::vector<pid_t>& processes) {
  constexpr int kMaxRounds = 8;
  std::set<pid_t> seen;
  bool attached = false;
  for (int round = 0; round < kMaxRounds; ++round) {
    std::vector<pid_t> threads = list_threads(processes);
    std::erase_if(threads, [&](pid_t thread) { return !seen.insert(thread).second; });
    if (threads.empty()) break;
    may_sample_twice_ = round > 0 && !settings_.cpu_wide;
    reserve_descriptors(threads.size() * channels_.size() * (plan_.events().size() + 1));
    for (const pid_t thread : threads) attached |= open_on(thread);
  }
  if (!attached) fail("there is no running process {}", processes.front());
}

void Sampler::set_sampling(bool on) {
  if (on == sampling_) return;
  for (const auto& channel : channels_) channel->set_sampling(on);
  clocks_.set_counting(on);
  sampling_ = on;
}

void Sampler::rescue() {
  const std::lock_guard lock(channels_mutex_);
  for (const auto& channel : channels_) channel->tracking().rescue();
  for (const auto& channel : channels_) channel->samples().rescue();
  clocks_.rescue();
}

bool Sampler::is_behind() {
  return std::any_of(channels_.begin(), channels_.end(),
                     [](const auto& channel) { return channel->samples().is_behind(); });
}

uint64_t Sampler::newly_lost() {
  uint64_t lost = 0;
  for (const auto& channel : channels_) lost += channel->newly_lost();
  return lost;
}

std::vector<EventTimes> Sampler::event_times() const {
  std::vector<EventTimes> times(plan_.events().size());
  for (const auto& channel : channels_) channel->add_times(times);
  return times;
}

void Sampler::follow_cpus(Collector& collector) {
  for (const int cpu : online_cpus()) {
    auto found = std::find_if(channels_.begin(), channels_.end(),
                              [&](const auto& channel) { return channel->cpu() == cpu; });
    try {
      if (found == channels_.end()) {
        auto channel = CpuChannel::create(cpu, ring_sizes_, plan_, allowance_);
        if (!channel) fail("no memory for a ring");
        const std::lock_guard lock(channels_mutex_);
        found = channels_.insert(found, std::move(channel));
      }
      CpuChannel& channel = **found;
      if (!channel.has_stopped()) continue;
      collector.lose(loss::kRingOverflow, channel.newly_lost());
      channel.close_events();
      channel.track(kEveryTask, plan_);
      channel.sample(kEveryTask, plan_, event_ids_);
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

void Sampler::add_descriptors(std::vector<pollfd>& descriptors, std::optional<int> bell) const {
  for (const auto& channel : channels_) {
    const auto [tracking, samples] = channel->ring_fds();
    descriptors.push_back({tracking, POLLIN, 0});
    if (!bell) descriptors.push_back({samples, POLLIN, 0});
  }
  if (bell) descriptors.push_back({*bell, POLLIN, 0});
  clocks_.add_descriptors(descriptors);
}

}  // namespace op
