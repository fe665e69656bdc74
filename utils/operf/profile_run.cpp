#include "utils/operf/profile_run.h"

#include <cstdio>
#include <functional>
#include <mutex>
#include <set>

#include "daemon/record/frame_chain.h"
#include "daemon/record/recording.h"
#include "daemon/runtimes/python/python_runtime.h"
#include "daemon/sources/calls/probe_catalog.h"
#include "daemon/sources/heap/preloading.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"
#include "libop/session/metrics/coverage.h"
#include "libop/session/metrics/run_outcome.h"
#include "libop/session/metrics/waiting.h"
#include "utils/operf/idleness.h"
#include "utils/operf/jit_preparation.h"
#include "utils/operf/summary.h"
#include "utils/operf/target.h"

namespace op {
namespace {

constexpr char kLogName[] = "operf.log";
constexpr int kRecordingFailed = 2;
constexpr uint64_t kGraceAfterDurationNs = 5 * kSecondNs;
constexpr uint64_t kLateRecordsNs = kSecondNs / 2;

// What the runs of one operf share and add up to. Without --repeat there is one.
struct Series {
  Inheritance inheritance;
  std::optional<LiveSession> session;  // it stays locked between runs
  std::vector<RecordingInfo> recordings;
  std::vector<std::string> notices;
  // Of the latest run.
  Circumstances circumstances;
  int command_status = 0;
  std::string_view mishap;  // empty if all went well

  LiveSession& session_in(const std::string& directory) {
    return session ? *session : session.emplace(directory, SessionDirectory::Policy::personal);
  }
};

// Each line once, however many runs have it to say. Any thread may call it.
void tell(std::string_view line) {
  static std::mutex mutex;
  static std::set<std::string> told;
  const std::lock_guard lock(mutex);
  if (told.emplace(line).second) print_notice(fmt::format("operf: {}", line));
}

RecorderSettings settings_for(const OperfRequest& request, const Target& target,
                              const JitFlags& jit) {
  RecorderSettings settings = request.settings;
  settings.pids = target.pids();
  if (const auto why =
          settings.heap_interval ? heap::why_heap_is_hidden(target.program()) : std::nullopt) {
    fail("--heap cannot see the heap of {}: {}", printable(target.program()), *why);
  }
  if (!settings.heap_interval || !request.event_lists.empty() || settings.frequency_hz != 0) {
    settings.events = select_sampling_events(request.event_lists, settings.event_scope(), tell);
  }
  add_implied_stacks(settings);
  suit_rate_to_python(settings, request.command.empty() ? "" : request.command.front());
  if (settings.probes) settings.probes->preview(target.program(), settings.pids, tell);
  // Its event loop alone has half of the usual copy.
  if (jit.prepares_node() && settings.stack_copy_bytes == 0)
    settings.stack_copy_bytes = kMaxStackCopyBytes;
  if (!settings.frame_chain) settings.frame_chain = needs_frame_chain(settings, request.command);
  return settings;
}

bool measures_only_cpu(const std::vector<Event>& events, const RecordingInfo& recording) {
  return !events.empty() && events.size() == recording.metrics.size() &&
         std::ranges::all_of(events, &Event::is_clock) &&
         std::ranges::none_of(recording.metrics, is_wall_clock);
}

RunSettings run_settings_for(const OperfRequest& request, const Target& target,
                             const Series& series) {
  const bool appends = request.append || !series.recordings.empty();
  return {.recorder = "operf",
          .command = request.arguments,
          .target = target.description(),
          .separation = request.separation,
          .mode = appends ? WriterSettings::Mode::append : WriterSettings::Mode::replace};
}

// One recording. Whatever can be refused is tried before the command runs and the earlier session
// is touched. After that, trouble with the session never ends the command.
class ProfileRun {
 public:
  ProfileRun(const OperfRequest& request, Series& series)
      : request_(request),
        series_(series),
        jit_(request, tell),
        target_(request, jit_.flags().command(), series.inheritance, tell),
        settings_(settings_for(request, target_, jit_.flags())),
        session_(series.session_in(request.session_dir)),
        recording_(session_, settings_, run_settings_for(request, target_, series), tell) {}

  void run() {
    start();
    record();
    tell_of_newcomers();
    save();
    add_to_series();
  }

 private:
  void start();
  void record();
  bool collect_until(uint64_t deadline_ns);
  bool is_over();
  void grant(bool wants_sampling);
  void tell_of_newcomers();
  Ending own_ending();
  bool has_failed();
  void save();
  void add_to_series();

  const OperfRequest& request_;
  Series& series_;
  JitPreparation jit_;
  Target target_;
  RecorderSettings settings_;
  LiveSession& session_;
  Recording recording_;
  Recorder& recorder_ = recording_.recorder();
  RecordingInfo recorded_;
  uint64_t started_ns_ = 0;
  Idleness idleness_;        // at the start, and then of the whole run
  std::vector<pid_t> gone_;  // ended, although the recorder has not heard so
  uint64_t gone_since_ns_ = 0;
  bool ran_out_of_time_ = false;
  bool is_following_ = false;
  bool was_resumed_ = false;
};

void ProfileRun::start() {
  session_.directory().append_log(kLogName, "");
  recording_.prepare();
  if (settings_.scope == Scope::process) jit_.attach(settings_.pids);
  if (settings_.sample_from_exec) recorder_.resume();
  tell("Profiler started");
  if (request_.start_paused) tell(fmt::format("Paused; 'kill -USR1 {}' starts sampling", getpid()));
  Environment environment = Environment::of_this_process();
  recorder_.edit_environment(environment);
  jit_.flags().edit_environment(environment);
  target_.start(environment);
  started_ns_ = monotonic_ns();
  idleness_ = Idleness::now();
  try {
    // Only a successful exec shows that the earlier session may go.
    recording_.begin();
  } catch (const Error& error) {
    tell(fmt::format("Samples cannot be saved yet: {}", error.what()));
  }
  if (settings_.scope != Scope::command) {
    // Not print_result: a reader that has gone must not end the recording.
    std::printf("operf: Press Ctl-c or 'kill -SIGINT %d' to stop profiling\n", getpid());
    std::fflush(stdout);
  }
}

void ProfileRun::record() {
  uint64_t sampling_from_ns = started_ns_;
  if (request_.delay_ns != 0) {
    if (!collect_until(started_ns_ + request_.delay_ns)) return;
    recorder_.resume();
    sampling_from_ns = monotonic_ns();
  }
  if (!collect_until(request_.duration_ns != 0 ? sampling_from_ns + request_.duration_ns
                                               : kEndOfTime)) {
    return;
  }
  ran_out_of_time_ = true;
  recorder_.pause();
  do {
    target_.stop();
  } while (collect_until(monotonic_ns() + kGraceAfterDurationNs));
}

// False if the target is over first.
bool ProfileRun::collect_until(uint64_t deadline_ns) {
  while (!is_over()) {
    if (const std::optional<bool> wish = target_.take_sampling_wish()) grant(*wish);
    const uint64_t now_ns = monotonic_ns();
    if (now_ns >= deadline_ns) return true;
    // No descriptor tells of an orphan's end, nor before Linux 5.3 of another's process's.
    const uint64_t longest_ns = request_.follow ? 100 * kMillisecondNs : kSecondNs;
    auto descriptors = target_.descriptors();
    recorder_.poll(descriptors, std::min(deadline_ns, now_ns + longest_ns));
    try {
      recording_.restore();
    } catch (const Error&) {
      // Samples wait in memory, and save() tells why if it stays so.
    }
  }
  return false;
}

bool ProfileRun::is_over() {
  if (!target_.is_over()) return false;
  if (!request_.follow || target_.was_stopped()) return true;
  const uint64_t polled_ns = monotonic_ns();
  recorder_.poll({}, 0);  // for the command's last forks
  std::vector<pid_t> left = recorder_.running_processes();
  if (left.empty()) return true;
  if (std::ranges::none_of(left, is_running)) {
    // The records of their ends were lost, unless they and a last fork's are still on their way.
    if (std::exchange(gone_, left) != left) gone_since_ns_ = monotonic_ns();
    return polled_ns > gone_since_ns_ + kLateRecordsNs;
  }
  if (!std::exchange(is_following_, true)) {
    std::erase_if(left, std::not_fn(is_running));
    tell(fmt::format("The command has ended. Following {} to the end, or until Ctrl-C",
                     name_processes(left)));
  }
  return false;
}

void ProfileRun::grant(bool wants_sampling) {
  if (ran_out_of_time_ || wants_sampling == recorder_.is_sampling()) return;
  was_resumed_ |= wants_sampling;
  wants_sampling ? recorder_.resume() : recorder_.pause();
  print_notice(wants_sampling ? "operf: Sampling" : "operf: Paused");
}

// Those that came in from outside, as `docker exec` does, have no events.
void ProfileRun::tell_of_newcomers() {
  for (const std::string& cgroup : request_.processes.cgroups) {
    std::vector<pid_t> missed = members_of_cgroup(cgroup);
    recorder_.poll({}, 0);
    const std::vector<pid_t> recorded = recorder_.running_processes();
    std::erase_if(missed, [&](pid_t pid) {
      return pid == getpid() || std::ranges::binary_search(recorded, pid) || !is_running(pid) ||
             (geteuid() != 0 && is_foreign_process(pid));
    });
    if (missed.empty()) continue;
    series_.notices.push_back(
        fmt::format("These entered the cgroup from outside, and were not recorded: {}. Record "
                    "again, or use --system-wide",
                    name_processes(missed)));
  }
}

void ProfileRun::save() {
  idleness_ = Idleness::now().since(idleness_);
  recorder_.pause();
  jit_.detach();
  try {
    recording_.restore();
    // A second try holds only the ledger, which may fit where the samples did not.
    if (!recording_.dump(JitNamer::Moment::end)) recording_.dump(JitNamer::Moment::end);
    if (has_failed() || (request_.repeat != 0 && target_.was_interrupted())) {
      ++session_.writer().run().ledger.incidents[kFailedRuns];
    }
    recorded_ = recording_.finish();
    std::vector<pid_t> recorded = settings_.pids;
    for (const auto& [pid, line] : session_.writer().run().command_lines) recorded.push_back(pid);
    jit_.clean_up(recorded);
    session_.directory().append_log(kLogName, describe_recording(recorded_));
  } catch (Error& error) {
    throw std::move(error).with_exit_status(kRecordingFailed);
  }
}

Ending ProfileRun::own_ending() {
  return ran_out_of_time_ ? Ending() : target_.ending().value_or(Ending());
}

bool ProfileRun::has_failed() {
  const bool is_as_asked = own_ending().signal != 0 && target_.was_stopped();
  return own_ending().shell_status() != 0 && !is_as_asked;
}

void ProfileRun::add_to_series() {
  const Ending ending = own_ending();
  if (has_failed()) print_notice(describe_ending(ending));
  series_.recordings.push_back(recorded_);
  for (std::string& notice : recording_.take_notices())
    series_.notices.push_back(std::move(notice));
  const bool command_has_ended = target_.ending() && !target_.was_stopped();
  series_.circumstances = {.command_is_off_limits = target_.is_off_limits(),
                           .was_never_resumed = request_.start_paused && !was_resumed_,
                           .is_heap_only = settings_.events.empty()};
  const Ledger& ledger = recorded_.run.ledger;
  if (settings_.scope == Scope::command && counter(ledger.incidents, kPausedMs) == 0 &&
      !target_.is_off_limits() && measures_only_cpu(settings_.events, recorded_)) {
    series_.circumstances.waiting_notice = waiting_notice(idleness_, ledger.cpu_ns);
  }
  if (command_has_ended) {
    std::ranges::copy_if(recorder_.running_processes(),
                         std::back_inserter(series_.circumstances.left_running), is_running);
  }
  series_.command_status = ending.shell_status();
  if (target_.was_interrupted()) {
    series_.mishap = "was interrupted";
  } else if (series_.command_status != 0) {
    series_.mishap = "failed";
  } else if (counter(recorded_.run.ledger.lost, loss::kWriteFailed) != 0) {
    series_.mishap = "could not be saved";
  }
}

// Whether a series has fewer whole runs than were asked for. It says so.
bool tell_if_cut_short(const OperfRequest& request, const Series& series) {
  const size_t runs = series.recordings.size();
  if (request.repeat == 0 || (runs == request.repeat && series.mishap.empty())) return false;
  if (series.mishap.empty()) {
    tell(fmt::format("The series stops after run {} of {}", runs, request.repeat));
  } else {
    tell(
        fmt::format("Run {} of {} {}, so the series stops. The session holds that run too, which "
                    "would distort a comparison: record the series again",
                    runs, request.repeat, series.mishap));
  }
  return true;
}

int report_series(const OperfRequest& request, const Series& series) {
  print_notice("\nProfiling done.");
  Ledger ledger;
  for (const RecordingInfo& recording : series.recordings) {
    if (request.verbose) print_notice(describe_recording(recording));
    ledger += recording.run.ledger;
  }
  for (const std::string& notice : series.notices) tell(notice);
  for (const std::string& doubt : doubts_about(ledger, series.circumstances)) tell(doubt);
  const bool is_cut_short = tell_if_cut_short(request, series);
  if (request.repeat > 1 && !is_cut_short) {
    tell(fmt::format("Recorded {} runs, with {} samples in all", request.repeat, ledger.received));
  }
  if (counter(ledger.lost, loss::kWriteFailed) != 0) return kRecordingFailed;
  if (request.pass_exit_status && series.command_status != 0) return series.command_status;
  return is_cut_short ? 1 : 0;
}

}  // namespace

int run_operf(const OperfRequest& request) {
  Series series;
  ProfileRun(request, series).run();
  while (series.recordings.size() < request.repeat && series.mishap.empty() &&
         !is_interruption_pending()) {
    try {
      ProfileRun(request, series).run();
    } catch (const Error&) {
      tell_if_cut_short(request, series);
      throw;
    }
  }
  const int status = report_series(request, series);
  if (request.settings.probes) request.settings.probes->require_matches();
  return status;
}

}  // namespace op
