#include "daemon/sources/kernel/coverage_meter.h"

#include <algorithm>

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
  if (plan.was_denied_kernel()) kernel_share_.emplace(settings);
  if (settings.scope == Scope::process) earlier_children_.emplace(settings.pid);
}

void CoverageMeter::set_sampling(bool on) {
  read_accounts();
  sampling_ = on;
}

void CoverageMeter::note_tick(MetricId event, const SampleRecord& sample, uint64_t value) {
  if (event != timer_) return;
  ++ticks_;
  value_ = value;
  if (sample.tid == context_.settings.pid) first_threads_cpu_ = sample.cpu;
  if (short_tasks_) short_tasks_->note_tick(sample.tid, sample.cpu);
}

void CoverageMeter::take_end(size_t queue, const TimedRecord& record, Collector& collector) {
  const std::optional<TaskTime> task = sampler_.clocks().decode(queue, record.bytes);
  if (!task || !short_tasks_) return;
  last_ns_ = record.time_ns;
  charge(*task, record.time_ns, short_tasks_->note_end(task->tid, task->cpu, task->cpu_ns),
         collector);
}

void CoverageMeter::charge(const TaskTime& task, uint64_t time_ns, uint64_t samples,
                           Collector& collector) {
  for (; samples > 0; --samples) {
    collector.add({.metric = context_.first_metric + timer_.value_or(0),
                   .time_ns = time_ns,
                   .pid = task.pid,
                   .tid = task.tid,
                   .cpu = task.cpu,
                   .value = value_,
                   .frames = {&unsampled_, 1}});
  }
}

void CoverageMeter::read_accounts() {
  if (kernel_share_ && sampling_) readings_.kernel_share = kernel_share_->update();
  if (earlier_children_) readings_.earlier_children_ns = earlier_children_->update(sampling_);
}

void CoverageMeter::settle(Collector& collector) {
  read_accounts();
  const std::vector<EventTimes> times = sampler_.event_times();
  readings_.used_ns = context_.settings.scope == Scope::system ? times.front().enabled_ns
                                                               : sampler_.clocks().total_ns();
  // With no process left, the time that no record has told of is the first thread's.
  const pid_t pid = context_.settings.pid;
  if (short_tasks_ && context_.settings.scope == Scope::command && !sampling_ &&
      collector.running_processes() == 0) {
    charge({pid, pid, first_threads_cpu_}, last_ns_, short_tasks_->note_last_end(readings_.used_ns),
           collector);
  }
  readings_.off_counter_share = 0;
  for (MetricId event = 0; event < times.size(); ++event) {
    // A task's event on one CPU counts as enabled while the task runs on another, too.
    const uint64_t due_ns =
        context_.settings.samples_cpus() ? times[event].enabled_ns : readings_.used_ns;
    if (!plan_.events()[event].event.needs_pmu || due_ns == 0) continue;
    const double share = static_cast<double>(times[event].running_ns) / static_cast<double>(due_ns);
    readings_.off_counter_share = std::max(readings_.off_counter_share, 1 - share);
  }
  readings_.throttled_ns = 0;
  for (const auto& channel : sampler_.channels()) readings_.throttled_ns += channel->throttled_ns();
  if (short_tasks_) readings_.short_tasks_ns = short_tasks_->missed_ns();
  // The kernel makes up for what a hardware event misses by shortening its period.
  if (timer_ && !plan_.events()[*timer_].varies_period() && times.size() == 1) {
    readings_.sampled_ns = ticks_ * plan_.events()[*timer_].tick_ns();
  }
  audit_.settle(readings_, collector.ledger());
}

}  // namespace op
