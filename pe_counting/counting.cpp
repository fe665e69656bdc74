#include "pe_counting/counting.h"

#include <cstring>

#include "libop/base/clock.h"
#include "libop/base/files/files.h"
#include "libop/base/percentage.h"
#include "libop/events/listing.h"
#include "pe_counting/count_limit.h"
#include "pe_counting/count_report.h"
#include "pe_counting/event_choice.h"

namespace op {
namespace {

constexpr size_t kLargestBaselineBytes = size_t{16} << 20;

// The file is opened before anything runs, but keeps its old contents until there is a result.
class CountOutput {
 public:
  CountOutput(const std::string& path, const Notify& print) : path_(path), print_(print) {
    if (path.empty()) return;
    file_.reset(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    if (!file_) fail_errno("write", path);
  }

  void write(const std::string& text) {
    if (!file_) return print_(text);
    // Pipes and devices cannot be truncated, and need not be.
    if (!std::exchange(is_started_, true) && ftruncate(file_.get(), 0) != 0 && errno != EINVAL) {
      fail_errno("write", path_);
    }
    write_all(file_.get(), text, path_);
  }

 private:
  const std::string& path_;
  const Notify& print_;
  UniqueFd file_;
  bool is_started_ = false;
};

std::optional<CountBaseline> load_count_baseline(const CountSettings& settings) {
  if (settings.baseline_file.empty()) return std::nullopt;
  const std::string text = read_file(settings.baseline_file, kLargestBaselineBytes);
  try {
    return parse_count_baseline(text, settings.rows);
  } catch (const Error& error) {
    fail("cannot use {} as a baseline: {}", settings.baseline_file, error.what());
  }
}

std::string render_counts(CountReport report, const CountSettings& settings) {
  if (settings.detailed) derive_count_metrics(report);
  const bool is_interval = settings.interval_ns != 0;
  const uint64_t now_ns = wall_clock_ns();
  if (settings.format == CountFormat::json) {
    return format_count_json(report, is_interval ? std::optional(now_ns) : std::nullopt);
  }
  const bool is_brief = settings.format == CountFormat::brief;
  std::string out = "\n";
  if (is_interval) {
    const bool is_command = settings.target.mode == CountMode::command;
    out += !is_brief ? "Current time (seconds since epoch): " : is_command ? "timestamp," : "t:";
    out += std::to_string(now_ns / kSecondNs);
    if (settings.interval_ns % kSecondNs != 0) {
      out += fmt::format(".{}", now_ns % kSecondNs / (kSecondNs / 10));
    }
    out += "\n";
  }
  return out + (is_brief ? format_count_brief(report) : format_count_table(report, is_interval));
}

void report_failed_command(const Ending& ending, const Notify& notify) {
  if (ending.signal != 0) {
    notify(fmt::format("app process was killed by signal {} ({})", ending.signal,
                       strsignal(ending.signal)));
  } else {
    notify(fmt::format("app process exited with the following status: {}", ending.exit_code));
  }
}

}  // namespace

int count_events(const CountSettings& settings, const Notify& print, const Notify& notify) {
  check_count_settings(settings);
  const std::vector<Event> events =
      choose_count_events(settings, EventCatalog(), PerfPolicy::current(),
                          settings.target.is_cpu_wide() ? try_cpu_wide_event : try_event, notify);
  for (const Event& event : events) {
    if (settings.verbose) notify(describe_encodings(event));
  }
  const std::optional<CountBaseline> baseline = load_count_baseline(settings);
  CountOutput output(settings.output_file, print);

  std::vector<CountPeriod> runs;
  const auto started = [&] {
    if (settings.target.mode == CountMode::command) return;
    // JSON on stdout stays JSON.
    const bool is_json = settings.format == CountFormat::json && settings.output_file.empty();
    const std::string hint =
        fmt::format("ocount: Press Ctl-c or 'kill -SIGINT {}' to stop counting", getpid());
    is_json ? notify(hint) : print(hint + "\n");
  };
  const auto counted = [&](const CountPeriod& period) {
    if (settings.interval_ns == 0) return runs.push_back(period);
    output.write(render_counts(summarise_counts({period}, events, settings.rows), settings));
  };

  int status = 0;
  bool is_cut_short = false;
  for (unsigned run = 0; run < settings.repeat; ++run) {
    const CountOutcome outcome = count_once(settings, events, {started, counted});
    if (outcome.ending && outcome.ending->shell_status() != 0) {
      report_failed_command(*outcome.ending, notify);
      status = outcome.ending->shell_status();
    }
    if (!outcome.interrupted) continue;
    is_cut_short = settings.target.mode == CountMode::command;
    // A run that was cut short would drag the mean down.
    if (runs.size() > 1) runs.pop_back();
    break;
  }

  CountReport report;
  if (!runs.empty()) {
    report = summarise_counts(runs, events, settings.rows);
    if (baseline && !compare_counts(report, *baseline)) {
      notify(fmt::format("{} has none of these events.", settings.baseline_file));
    }
    output.write(render_counts(report, settings));
  }
  if (settings.pass_exit_status && status != 0) return status;
  if (!settings.fail_above_percent) return 0;
  // A command that ends early would pass for a fast one.
  if (status != 0 || is_cut_short)
    fail("--fail-above cannot judge a command that failed or was interrupted");
  return exceeds_count_limit(report, *settings.fail_above_percent, notify) ? kExitAboveLimit : 0;
}

}  // namespace op
