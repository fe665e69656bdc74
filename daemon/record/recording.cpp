#include "daemon/record/recording.h"

#include <sys/stat.h>
#include <unistd.h>

namespace op {
namespace {

// Arguments can hold secrets, so those who may read the session must not get other users'.
std::optional<std::vector<uid_t>> users_to_name(const LiveSession& session, Scope scope) {
  const SessionDirectory* directory = session.existing_directory();
  struct stat status {};
  if (directory == nullptr || fstat(directory->root().fd(), &status) != 0)
    return std::vector<uid_t>();
  if (status.st_uid == geteuid() && (status.st_mode & (S_IXGRP | S_IXOTH)) == 0)
    return std::nullopt;
  if (scope == Scope::system) return std::vector{status.st_uid};
  return std::vector{status.st_uid, geteuid()};
}

}  // namespace

Recording::Recording(LiveSession& session, const RecorderSettings& settings, RunSettings run,
                     Notify notify, std::span<const SourceMaker> sources)
    : session_(session),
      run_(std::move(run)),
      notify_(std::move(notify)),
      jit_({.keep_private_code = !run_.is_public, .bucket_ns = settings.bucket_ns}),
      command_lines_(users_to_name(session, settings.scope)),
      recorder_(settings, notify_, hooks(), sources) {}

RecorderHooks Recording::hooks() {
  RecorderHooks hooks{jit_.hooks(), std::bind_front(&JitNamer::name, &jit_)};
  if (run_.is_public) return hooks;
  hooks.processes.on_sampled = [this](int32_t pid) { command_lines_.note_sampled(pid); };
  hooks.processes.on_exit = [this, tell_jit = hooks.processes.on_exit](int32_t pid) {
    tell_jit(pid);
    command_lines_.note_exit(pid);
  };
  hooks.edit_batch = [this](Batch& batch) {
    jit_.name(batch);
    command_lines_.move_into(session_.writer().run().command_lines);
  };
  return hooks;
}

RecordingInfo Recording::describe() const {
  RecordingInfo recording = recorder_.describe();
  recording.separation = run_.separation;
  recording.run.recorder = run_.recorder;
  recording.run.command = run_.command;
  recording.run.target = run_.target;
  return recording;
}

void Recording::prepare() {
  close();
  session_.prepare(describe(), run_.mode);
}

void Recording::begin() {
  session_.begin();
  jit_.use_sink(&session_);
  connection_ = recorder_.connect(session_);
}

void Recording::open() {
  try {
    prepare();
    begin();
  } catch (const Error&) {
    if (run_.is_public) connection_ = recorder_.connect(session_);
    throw;
  }
}

void Recording::close() {
  connection_.reset();
  jit_.use_sink(nullptr);
  session_.close();
}

// A command such as `git clean` takes the session directory with it.
void Recording::restore() {
  if (session_.is_in_place()) return;
  if (session_.is_open()) {
    notify_(
        fmt::format("The session was deleted{}, with any samples saved so far; beginning a new one",
                    run_.is_public ? " or moved" : ""));
  }
  open();
}

bool Recording::dump(std::optional<JitNamer::Moment> naming) {
  const bool is_written = recorder_.dump();
  if (is_written && naming) jit_.catch_up(*naming);
  return is_written;
}

RecordingInfo Recording::finish() {
  SessionWriter& writer = session_.writer();
  RecordingInfo recording = describe();
  for (MetricId id = 0; id < recording.metrics.size(); ++id) {
    writer.metric(id).count = recording.metrics[id].count;
  }
  writer.finish();
  recording.run.start_ns = writer.run().start_ns;
  recording.run.ledger = recorder_.status().ledger;
  return recording;
}

void Recording::maintain() {
  if (!recorder_.is_sampling() && jit_.holds_ended_processes()) recorder_.dump();
}

}  // namespace op
