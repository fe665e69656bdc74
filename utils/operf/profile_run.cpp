#include "utils/operf/profile_run.h"

#include <cstdio>

#include "daemon/record/frame_chain.h"
#include "daemon/record/recording.h"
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
  if (!settings.frame_chain) settings.frame_chain = needs_frame_chain(settings, request.command);
  settings.events = select_sampling_events(request.event_lists, settings.event_scope(), tell);
  return settings;
}

RunSettings run_settings_for(const OperfRequest& request, const Target& target) {
  return {.recorder = "operf",
          .command = request.arguments,
          .target = target.description(),
          .separation = request.separation,
          .mode = request.append ? WriterSettings::Mode::append : WriterSettings::Mode::replace};
}

// One recording. Whatever can be refused is tried before the command runs and the earlier session
// is touched. After that, trouble with the session never ends the command.
class ProfileRun {
 public:
  explicit ProfileRun(const OperfRequest& request)
      : request_(request),
        target_(request),
        settings_(settings_for(request, target_)),
        session_(request.session_dir, SessionDirectory::Policy::personal),
        recording_(session_, settings_, run_settings_for(request, target_), tell) {}

  int run() {
    start();
    record();
    save();
    return report();
  }

 private:
  void start();
  void record();
  bool collect_until(uint64_t deadline_ns);
  void save();
  int report();

  const OperfRequest& request_;
  Target target_;
  RecorderSettings settings_;
  LiveSession session_;
  Recording recording_;
  Recorder& recorder_ = recording_.recorder();
  RecordingInfo recorded_;
  uint64_t started_ns_ = 0;
  bool ran_out_of_time_ = false;
};

void ProfileRun::start() {
  session_.directory().append_log(kLogName, "");
  recording_.prepare();
  if (request_.delay_ns == 0) recorder_.resume();
  tell("Profiler started");
  target_.start();
  started_ns_ = monotonic_ns();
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
  while (!target_.is_over()) {
    const uint64_t now_ns = monotonic_ns();
    if (now_ns >= deadline_ns) return true;
    // Before Linux 5.3 no descriptor tells of another's process ending.
    auto descriptors = target_.descriptors();
    recorder_.poll(descriptors, std::min(deadline_ns, now_ns + kSecondNs));
    try {
      recording_.restore();
    } catch (const Error&) {
      // Samples wait in memory, and save() tells why if it stays so.
    }
  }
  return false;
}

void ProfileRun::save() {
  recorder_.pause();
  try {
    recording_.restore();
    // A second try holds only the ledger, which may fit where the samples did not.
    if (!recording_.dump(JitNamer::Moment::end)) recording_.dump(JitNamer::Moment::end);
    recorded_ = recording_.finish();
    session_.directory().append_log(kLogName, describe_recording(recorded_));
  } catch (Error& error) {
    throw std::move(error).with_exit_status(kRecordingFailed);
  }
}

int ProfileRun::report() {
  const Ledger& ledger = recorded_.run.ledger;
  const Ending ending = ran_out_of_time_ ? Ending() : target_.ending().value_or(Ending());
  const bool is_as_asked = ending.signal != 0 && target_.was_stopped();
  if (ending.shell_status() != 0 && !is_as_asked) print_notice(describe_ending(ending));
  print_notice("\nProfiling done.");
  if (request_.verbose) print_notice(describe_recording(recorded_));
  for (const std::string& notice : recording_.take_notices()) tell(notice);
  const bool command_has_ended = target_.ending() && !target_.was_stopped();
  const Circumstances circumstances{target_.is_off_limits(),
                                    command_has_ended ? recorder_.status().running_processes : 0};
  for (const std::string& doubt : doubts_about(ledger, circumstances)) tell(doubt);
  if (counter(ledger.lost, loss::kWriteFailed) != 0) return kRecordingFailed;
  return request_.pass_exit_status ? ending.shell_status() : 0;
}

}  // namespace

int run_operf(const OperfRequest& request) {
  return ProfileRun(request).run();
}

}  // namespace op
