#include "daemon/sources/kernel/coverage/coverage_meter.h"

#include <algorithm>

#include "libop/base/clock.h"

namespace op {

CoverageMeter::CoverageMeter(const SourceContext& context, const SamplingPlan& plan,
                             Sampler& sampler)
    : context_(context),
      plan_(plan),
      sampler_(sampler),
      timer_(plan.timer()),
      unsampled_{std::make_shared<Binary>(marker_image(ImageKind::unsampled))},
      sampling_(context.settings.starts_sampling()) {
  const RecorderSettings& settings = context.settings;
  if (timer_ && !settings.samples_cpus()) {
    const PlannedEvent& timer = plan.events()[*timer_];
    value_ = timer.period();
    short_tasks_.emplace(
        ShortTasks::Settings{timer.tick_ns(), timer.sample_ns(), plan.was_denied_kernel()});
  }
  if (settings.pids.size() == 1) only_process_ = settings.pids.front();
  readings_.kernel_is_denied = plan.was_denied_kernel();
  if (sampling_ && readings_.kernel_is_denied) kernel_share_.emplace(settings);
  if (sampling_) charged_time_.emplace(settings);
  if (settings.scope == Scope::process) earlier_children_.emplace(settings.pids);
}

void CoverageMeter::set_sampling(bool on) {
  if (on == sampling_) return;
  read_accounts();
  read_share();
  sampling_ = on;
  if (!on) return;
  const RecorderSettings& settings = context_.settings;
  if (readings_.kernel_is_denied) kernel_share_.emplace(settings);
  // A command's account comes in one sum, which would include the time in which sampling was off.
  charged_time_.reset();
  if (settings.scope == Scope::process) charged_time_.emplace(settings);
}

void CoverageMeter::note_tick(MetricId event, const SampleRecord& sample, uint64_t value) {
  if (event != timer_) return;
  ++ticks_;
  value_ = value;
  if (sample.tid == only_process_) first_threads_cpu_ = sample.cpu;
  if (short_tasks_) short_tasks_->note_tick(sample.tid, sample.cpu);
}

void CoverageMeter::take_end(size_t queue, const TimedRecord& record, Collector& collector) {
  const std::optional<TaskTime> task = sampler_.clocks().decode(queue, record.bytes);
  if (!task || !short_tasks_) return;
  last_ns_ = record.time_ns;
  if (task->cpu_ns == 0) return;  // it never ran on that CPU
  const ShortTasks::Owner owner = owner_for(*task, collector);
  charge(owner, short_tasks_->note_end(task->tid, task->cpu, task->cpu_ns, owner), collector);
  if (context_.settings.scope == Scope::process && last_ns_ >= next_exits_read_ns_) read_exits();
}

// So that memory does not grow with the number of tasks, those of one program share some owners.
ShortTasks::Owner CoverageMeter::owner_for(const TaskTime& task, Collector& collector) {
  constexpr int32_t kOwnersPerProgram = 1024;
  EndedTask ended{task, last_ns_, collector.keep(task.pid, task.tid)};
  const auto [found, is_new] = owner_ids_.try_emplace(
      std::pair(ended.kept.program, task.tid % kOwnersPerProgram), owners_.size());
  if (is_new) owners_.emplace_back();
  owners_[found->second] = std::move(ended);
  return found->second;
}

void CoverageMeter::charge(ShortTasks::Owner owner, uint64_t samples, Collector& collector) {
  const EndedTask& task = owners_[owner];
  for (; samples > 0; --samples) {
    collector.add({.metric = context_.first_metric + timer_.value_or(0),
                   .time_ns = task.time_ns,
                   .pid = task.ids.pid,
                   .tid = task.ids.tid,
                   .cpu = task.ids.cpu,
                   .value = value_,
                   .frames = {&unsampled_, 1}},
                  task.kept);
  }
}

void CoverageMeter::read_accounts() {
  if (earlier_children_) readings_.earlier_children_ns = earlier_children_->update(sampling_);
  if (context_.settings.scope == Scope::process) read_share();  // a command's outlasts it
  read_exits();
}

void CoverageMeter::read_share() {
  if (kernel_share_ && sampling_) readings_.kernel_share = kernel_share_->update();
}

// The kernel takes a task's events away before its exit is over.
void CoverageMeter::read_exits() {
  constexpr uint64_t kShortestGapNs = 20 * kMillisecondNs;
  constexpr uint64_t kGapPerCost = 200;
  if (!charged_time_ || !sampling_) return;
  const uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  if (const uint64_t charged_ns = charged_time_->since_start_ns().value_or(0); charged_ns != 0) {
    exits_ns_ = charged_ns - std::min(charged_ns, sampler_.clocks().total_ns());
  }
  const uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
  next_exits_read_ns_ = monotonic_ns() + std::max(kShortestGapNs, kGapPerCost * cost_ns);
}

void CoverageMeter::finish_short_tasks(uint64_t clocks_ns, Collector& collector) {
  // With no other process left, the time that no record has told of is the target's own.
  const pid_t pid = only_process_.value_or(0);
  const size_t own_processes = context_.settings.scope == Scope::process ? 1 : 0;
  if (only_process_ && last_ns_ != 0 && collector.running_processes().size() <= own_processes) {
    short_tasks_->note_last_end(clocks_ns, owner_for({pid, pid, first_threads_cpu_}, collector));
  }
  for (const auto& [owner, samples] : short_tasks_->finish(clocks_ns + exits_ns_, exits_ns_)) {
    charge(owner, samples, collector);
  }
}

void CoverageMeter::settle(Collector& collector) {
  read_accounts();
  read_share();
  const std::vector<EventTimes> times = sampler_.event_times();
  const bool is_system = context_.settings.scope == Scope::system;
  const uint64_t clocks_ns = is_system ? times.front().enabled_ns : sampler_.clocks().total_ns();
  readings_.used_ns = clocks_ns + exits_ns_;
  // An idle CPU may have no samples.
  readings_.is_complete = !is_system && !sampling_ && clocks_ns != 0;
  if (short_tasks_) {
    if (readings_.is_complete) finish_short_tasks(clocks_ns, collector);
    readings_.short_tasks_ns = short_tasks_->missed_ns();
    readings_.kernel_shown_ns = short_tasks_->kernel_ns();
    if (readings_.is_complete) short_tasks_.reset();
  }
  readings_.off_counter_share = 0;
  for (MetricId event = 0; event < times.size(); ++event) {
    // A task's event on one CPU counts as enabled while the task runs on another, too.
    const uint64_t due_ns = context_.settings.samples_cpus() ? times[event].enabled_ns : clocks_ns;
    if (!plan_.events()[event].event.needs_pmu || due_ns == 0) continue;
    const double share = static_cast<double>(times[event].running_ns) / static_cast<double>(due_ns);
    readings_.off_counter_share = std::max(readings_.off_counter_share, 1 - share);
  }
  readings_.throttled_ns = 0;
  for (const auto& channel : sampler_.channels()) readings_.throttled_ns += channel->throttled_ns();
  // The kernel makes up for what a hardware event misses by shortening its period.
  if (timer_ && !plan_.events()[*timer_].varies_period() && times.size() == 1) {
    readings_.sampled_ns = ticks_ * plan_.events()[*timer_].tick_ns();
  }
  audit_.settle(readings_, collector.ledger());
}

}  // namespace op
