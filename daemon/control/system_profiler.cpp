#include "daemon/control/system_profiler.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "daemon/control/daemon_events.h"
#include "daemon/control/saved_session.h"
#include "daemon/record/frame_chain.h"
#include "libop/base/text.h"
#include "libop/session/processes.h"

namespace op {
namespace {

constexpr uint64_t kDaemonBucketNs = 100 * kMillisecondNs;
constexpr uint64_t kDaemonFlushIntervalNs = 3 * kSecondNs;  // what a crash can cost

// Spells out the events in `settings`, for --status.
RecorderSettings recorder_settings_for(DaemonSettings& settings, const Notify& notify) {
  RecorderSettings recorder;
  recorder.scope = Scope::system;
  recorder.events = daemon_events(EventCatalog(), settings.events, notify);
  settings.events = full_specs(recorder.events);
  for (Event& event : recorder.events) {
    if (std::ranges::count(settings.default_counts, event.full_spec()) != 0)
      event.count_given = false;
  }
  recorder.default_rate_hz = 0;
  if (settings.callgraph_depth != 0) {
    recorder.unwind = UnwindMethod::dwarf;
    // The setting counts callers.
    recorder.max_depth = std::min(settings.callgraph_depth, kMaxStackDepth - 1) + 1;
  }
  add_implied_stacks(recorder);
  recorder.no_vmlinux = settings.vmlinux == kVmlinuxNone;
  if (!recorder.no_vmlinux) recorder.vmlinux = settings.vmlinux;
  recorder.python = settings.python;
  recorder.image_filter = settings.images;
  recorder.frame_chain = needs_frame_chain(recorder, {});
  recorder.ring_samples = settings.cpu_buffer_size;
  recorder.watershed_samples = settings.buffer_watershed;
  recorder.bucket_ns = kDaemonBucketNs;
  recorder.flush_interval_ns = kDaemonFlushIntervalNs;
  return recorder;
}

}  // namespace

SystemProfiler::SystemProfiler(DaemonSettings settings, std::vector<std::string> command,
                               Logging logging)
    : settings_(std::move(settings)),
      logging_(std::move(logging)),
      session_(settings_.session_dir, SessionDirectory::Policy::system, settings_.max_bytes),
      log_(session_),
      recording_(session_,
                 recorder_settings_for(settings_, std::bind_front(&SystemProfiler::warn, this)),
                 {.recorder = "oprofiled",
                  .command = std::move(command),
                  .target = kWholeSystem,
                  .separation = settings_.separation,
                  .mode = WriterSettings::Mode::append,
                  .is_public = true},
                 std::bind_front(&SystemProfiler::warn, this)) {
  recording_.open();
  log(fmt::format("oprofiled started as pid {}, with {}", getpid(),
                  absl::StrJoin(settings_.events, ",")));
}

bool SystemProfiler::poll(std::span<pollfd> descriptors, uint64_t deadline_ns) {
  return recorder_.poll(descriptors, deadline_ns);
}

void SystemProfiler::maintain() {
  restore_session();
  recording_.maintain();
  if (session_.is_open()) problem_ = recorder_.status().write_error;
  for (const std::string& notice : recording_.take_notices()) warn(notice);
  log_.write_backlog();
}

DaemonStatus SystemProfiler::status() const {
  return {getpid(), recorder_.is_sampling(), problem_, settings_};
}

void SystemProfiler::start() {
  if (recorder_.is_sampling()) return;
  recorder_.resume();
  log("sampling is on");
}

void SystemProfiler::stop() {
  if (recorder_.is_sampling()) {
    recorder_.pause();
    log("sampling is off");
  }
  flush_everything(JitNamer::Moment::end);
}

void SystemProfiler::dump(bool thorough) {
  flush_everything(thorough ? std::optional(JitNamer::Moment::pause) : std::nullopt);
  if (logging_.verbose)
    log("dumped:\n" + std::string(trim(format_ledger(recorder_.status().ledger))));
}

void SystemProfiler::reset() {
  recording_.close();
  recorder_.discard();
  session_.directory().reset();
  log("the samples were deleted");
  recording_.open();
}

std::string SystemProfiler::save(const std::string& name) {
  check_session_name_is_free(session_.directory(), name);
  flush_everything(JitNamer::Moment::end);
  recording_.finish();
  recording_.close();
  std::string notice = save_session(session_.directory(), name);
  log("the samples were saved as " + name);
  recording_.open();
  return notice;
}

void SystemProfiler::finish() {
  stop();
  recording_.finish();
  maintain();
  log("oprofiled stopped:\n" + std::string(trim(format_ledger(recorder_.status().ledger))));
}

void SystemProfiler::restore_session() {
  try {
    recording_.restore();
  } catch (const Error& error) {
    problem_ = error.what();
  }
}

void SystemProfiler::flush_everything(std::optional<JitNamer::Moment> naming) {
  restore_session();
  if (session_.is_open()) problem_ = recording_.dump(naming) ? "" : recorder_.status().write_error;
  if (!problem_.empty()) fail("the samples could not be saved: {}", problem_);
}

void SystemProfiler::warn(std::string_view line) {
  log_.add(line);
  logging_.notice(line);
}

void SystemProfiler::log(std::string_view line) {
  log_.add(line);
  if (logging_.echo) logging_.echo(line);
}

void SystemProfiler::log_if_verbose(std::string_view line) {
  if (logging_.verbose) log(line);
}

}  // namespace op
