#include "utils/operf/summary.h"

#include <fmt/core.h>

#include <cstring>
#include <ctime>

#include "daemon/collect/collector.h"
#include "libop/base/clock.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/session/metrics/coverage.h"
#include "libop/session/metrics/heap_metrics.h"
#include "libop/session/metrics/python_notice.h"
#include "utils/operf/process_choice.h"

namespace op {
namespace {

std::string local_time(uint64_t epoch_ns) {
  const auto seconds = static_cast<time_t>(epoch_ns / kSecondNs);
  tm fields{};
  std::string text(32, '\0');
  text.resize(strftime(text.data(), text.size(), "%F %T %z", localtime_r(&seconds, &fields)));
  return text;
}

std::string describe_event(const Metric& event) {
  if (heap::is_heap_metric(event)) {
    return fmt::format("  event: {}, {}\n", event.name, event.exact ? "exact" : "sampled by bytes");
  }
  const std::string rate = event.frequency_hz != 0
                               ? fmt::format("{} times a second", event.frequency_hz)
                               : fmt::format("every {} {}", event.count, unit_name(event.unit));
  const char* modes = !event.kernel ? "user space"
                      : event.user  ? "user space and the kernel"
                                    : "the kernel";
  return fmt::format("  event: {}, {}, in {}\n", event.name, rate, modes);
}

std::string advice_on_sleepers() {
  const std::string yama(trim(try_read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0")));
  const std::string remedy =
      yama == "0"   ? "The process is not dumpable, or a security policy guards it: record as root"
      : yama == "1" ? "Start the program with operf, record as root, or set "
                      "kernel.yama.ptrace_scope=0 (it is 1)"
      : yama == "2" ? "Record as root, or set kernel.yama.ptrace_scope=0 (it is 2)"
                    : "kernel.yama.ptrace_scope=3 forbids it until the next boot";
  return "The stacks of waiting threads may not be read, and are shown as [unknown]; the times are "
         "right. " +
         remedy;
}

std::string_view advice_on(std::string_view cause) {
  if (cause == loss::kRingOverflow || cause == loss::kOverload)
    return ". Sample less often, or raise --buffer-size";
  return cause == kProcessRecordsLost ? ". Raise --buffer-size" : "";
}

}  // namespace

std::string describe_recording(const RecordingInfo& recording) {
  const RunInfo& run = recording.run;
  std::string text = fmt::format("{} operf {} profiled {}\n", local_time(run.start_ns),
                                 run.recorder_version, printable(run.target));
  for (const Metric& event : recording.metrics) text += describe_event(event);
  if (run.unwind == UnwindMethod::frame_pointers) text += "  stacks: frame pointers\n";
  if (run.unwind == UnwindMethod::dwarf) {
    text += fmt::format("  stacks: unwind tables, from {} bytes of stack\n", run.stack_copy_bytes);
  }
  return text + format_ledger(run.ledger);
}

std::string describe_ending(const Ending& ending) {
  if (ending.signal == 0) {
    return fmt::format("profiled app exited with the following status: {}", ending.exit_code);
  }
  return fmt::format("profiled app was killed by signal {} ({})", ending.signal,
                     strsignal(ending.signal));
}

std::vector<std::string> doubts_about(const Ledger& ledger, const Circumstances& circumstances) {
  std::vector<std::string> doubts;
  const std::optional<std::string> coverage = coverage_notice(ledger);
  if (ledger.received == 0 && circumstances.command_is_off_limits) {
    doubts.emplace_back(
        "No samples were taken: the kernel does not let a profiler follow a command that is setuid "
        "or setgid, has capabilities or cannot be read. Profile a plain copy, or use --pid or "
        "--system-wide as root");
  } else if (coverage) {
    doubts.push_back(*coverage);
  } else if (circumstances.was_never_resumed) {
    doubts.emplace_back("No samples were taken: no SIGUSR1 came to end the pause");
  } else if (ledger.received == 0 && circumstances.is_heap_only) {
    doubts.push_back(fmt::format(
        "No samples were taken: the command called malloc {} times{}",
        counter(ledger.incidents, heap::kCalls),
        ledger.incidents.contains(heap::kCalls) ? ". --heap=1 records every block" : ""));
  } else if (ledger.received == 0 && ledger.cpu_ns >= kNotableCpuNs) {
    doubts.emplace_back(
        "No samples were taken: the event never reached its count. Lower the count, or run for "
        "longer");
  } else if (ledger.received == 0 && circumstances.left_running.empty() &&
             !circumstances.waiting_notice) {
    doubts.emplace_back(
        "No samples were taken: the run was too short or idle, or the event never reached its "
        "count. Run for longer, or raise --frequency");
  }
  if (circumstances.waiting_notice) doubts.push_back(*circumstances.waiting_notice);
  if (counter(ledger.cut_stacks, cut::kSleeperForbidden) != 0)
    doubts.push_back(advice_on_sleepers());
  if (const std::vector<pid_t>& left = circumstances.left_running; !left.empty()) {
    doubts.push_back(fmt::format(
        "The command left {} of its processes running: {}. --follow records them to their end",
        left.size(), name_processes(left)));
  }
  for (const auto& [cause, samples] : ledger.lost) {
    if (cause == loss::kTooManySwitches) {
      doubts.push_back(fmt::format(
          "Threads switched too often for the buffers: {} records were lost, and {:.3f} s of the "
          "run with them. Raise --buffer-size",
          samples,
          static_cast<double>(counter(ledger.incidents, incident::kSwitchesLostUs)) / 1e6));
      continue;
    }
    if (samples * 100 <= ledger.received || cause == loss::kFiltered) continue;
    doubts.push_back(fmt::format("{} of {} samples were lost ({}){}", samples, ledger.received,
                                 cause, advice_on(cause)));
  }
  if (auto doubt = python_notice(ledger)) doubts.push_back(std::move(*doubt));
  if (counter(ledger.incidents, incident::kThrottled) != 0 && !coverage) {
    doubts.emplace_back(
        "The kernel throttled sampling, so the busiest code has too few samples. Sample less "
        "often, or raise kernel.perf_event_max_sample_rate");
  }
  return doubts;
}

}  // namespace op
