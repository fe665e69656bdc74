#include "utils/operf/profile_run.h"

#include <sys/stat.h>

#include <csignal>
#include <cstdio>
#include <future>

#include "daemon/record/jit/jit_namer.h"
#include "daemon/record/recorder.h"
#include "libop/base/program.h"
#include "utils/operf/summary.h"
#include "utils/operf/target.h"

namespace op {
namespace {

constexpr char kLogName[] = "operf.log";
constexpr int kRecordingFailed = 2;
constexpr uint64_t kGraceAfterDurationNs = 5 * kSecondNs;

void tell(std::string_view line) {
  print_notice(fmt::format("operf: {}", line));
}

RecorderSettings settings_for(const OperfRequest& request, const Target& target) {
  RecorderSettings settings = request.settings;
  settings.pid = target.pid();
  settings.events = select_sampling_events(request.event_lists, tell);
  return settings;
}

bool was_deleted(const SessionDirectory& directory) {
  struct stat status {};
  return fstat(directory.samples().fd(), &status) == 0 && status.st_nlink == 0;
}

// One recording. Whatever can be refused is tried before the command runs and the earlier session
// is touched. After that, trouble with the session never ends the command.
class ProfileRun {
 public:
  explicit ProfileRun(const OperfRequest& request)
      : request_(request),
        target_(request),
        settings_(settings_for(request, target_)),
        directory_(std::in_place, request.session_dir, SessionDirectory::Policy::personal),
        jit_({.bucket_ns = settings_.bucket_ns}),
        recorder_(settings_, tell, jit_.hooks()) {}

  int run() {
    start();
    record();
    save();
    return report();
  }

 private:
  void start();
  void while_collecting(const std::function<void()>& slow_step);
  void prepare_session();
  void begin_session();
  void restore_session();
  void record();
  bool collect_until(uint64_t deadline_ns);
  void save();
  int report();

  const OperfRequest& request_;
  Target target_;
  RecorderSettings settings_;
  std::optional<SessionDirectory> directory_;
  JitNamer jit_;
  Recorder recorder_;
  RecordingInfo recording_;
  std::unique_ptr<SessionWriter> writer_;  // null while the session cannot be written
  Recorder::Connection connection_;
  uint64_t started_ns_ = 0;
  bool ran_out_of_time_ = false;
};

void ProfileRun::start() {
  recording_ = recorder_.describe();
  recording_.separation = request_.separation;
  recording_.run.recorder = "operf";
  recording_.run.command = request_.arguments;
  recording_.run.target = target_.description();

  prepare_session();
  if (request_.delay_ns == 0) recorder_.resume();
  tell("Profiler started");
  target_.start();
  started_ns_ = monotonic_ns();
  try {
    begin_session();
  } catch (const Error& error) {
    tell(fmt::format("Samples cannot be saved yet: {}", error.what()));
  }
  if (settings_.scope != Scope::command) {
    // Not print_result: a reader that has gone must not end the recording.
    std::printf("operf: Press Ctl-c or 'kill -SIGINT %d' to stop profiling\n", getpid());
    std::fflush(stdout);
  }
}

void ProfileRun::while_collecting(const std::function<void()>& slow_step) {
  std::future<void> step = std::async(std::launch::async, slow_step);
  while (step.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready) {
    recorder_.poll({}, 0);
  }
  step.get();
}

void ProfileRun::prepare_session() {
  const WriterSettings settings{
      .mode = request_.append ? WriterSettings::Mode::append : WriterSettings::Mode::replace,
      .is_running = [](int32_t pid) { return pid <= 0 || kill(pid, 0) == 0 || errno == EPERM; },
      .wait_for_begin = true};
  while_collecting([&] {
    directory_->append_log(kLogName, "");
    writer_ = std::make_unique<SessionWriter>(*directory_, recording_, settings);
  });
}

// Only a successful exec shows that the earlier session may go, and by then samples are arriving.
void ProfileRun::begin_session() {
  std::unique_ptr<SessionWriter> writer = std::move(writer_);
  while_collecting([&] { writer->begin(); });
  writer_ = std::move(writer);
  jit_.use_writer(writer_.get());
  connection_ = recorder_.connect(*writer_);
}

// A command such as `git clean` takes the session directory with it.
void ProfileRun::restore_session() {
  if (writer_ && !was_deleted(*directory_)) return;
  if (writer_) tell("The session was deleted, with any samples saved so far; beginning a new one");
  connection_.reset();
  jit_.use_writer(nullptr);
  writer_.reset();
  directory_.emplace(request_.session_dir, SessionDirectory::Policy::personal);
  prepare_session();
  begin_session();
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
  while (!target_.is_over()) {
    const uint64_t now_ns = monotonic_ns();
    if (now_ns >= deadline_ns) return true;
    // Before Linux 5.3 no descriptor tells of another's process ending.
    auto descriptors = target_.descriptors();
    recorder_.poll(descriptors, std::min(deadline_ns, now_ns + kSecondNs));
    try {
      restore_session();
    } catch (const Error&) {
      // Samples wait in memory, and save() tells why if it stays so.
    }
  }
  return false;
}

void ProfileRun::save() {
  recorder_.pause();
  try {
    restore_session();
    // A second try holds only the ledger, which may fit where the samples did not.
    if (!recorder_.dump()) recorder_.dump();
    connection_.reset();
    jit_.catch_up(JitNamer::Moment::end);
    recording_.run.ledger = recorder_.status().ledger;
    if (std::any_of(recording_.metrics.begin(), recording_.metrics.end(),
                    [](const Metric& event) { return event.frequency_hz != 0; })) {
      recording_.metrics = recorder_.describe().metrics;
    }
    for (MetricId id = 0; id < recording_.metrics.size(); ++id) {
      writer_->metric(id).count = recording_.metrics[id].count;
    }
    writer_->finish();
    directory_->append_log(kLogName, describe_recording(recording_));
  } catch (Error& error) {
    throw std::move(error).with_exit_status(kRecordingFailed);
  }
}

int ProfileRun::report() {
  const Ledger& ledger = recording_.run.ledger;
  const Ending ending = ran_out_of_time_ ? Ending() : target_.ending().value_or(Ending());
  const bool is_as_asked = ending.signal != 0 && target_.was_stopped();
  if (ending.shell_status() != 0 && !is_as_asked) print_notice(describe_ending(ending));
  print_notice("\nProfiling done.");
  if (request_.verbose) print_notice(describe_recording(recording_));
  for (const std::string& notice : jit_.take_notices()) tell(notice);
  for (const std::string& doubt : doubts_about(ledger, target_.is_off_limits())) tell(doubt);
  if (counter(ledger.lost, loss::kWriteFailed) != 0) return kRecordingFailed;
  return request_.pass_exit_status ? ending.shell_status() : 0;
}

}  // namespace

int run_operf(const OperfRequest& request) {
  return ProfileRun(request).run();
}

}  // namespace op
