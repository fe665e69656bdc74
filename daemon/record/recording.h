#pragma once

#include <string>
#include <vector>

#include "daemon/record/command_lines.h"
#include "daemon/record/live_session.h"
#include "daemon/record/recorder.h"
#include "daemon/runtimes/jit/jit_namer.h"

namespace op {

// Who records, and how the run joins its session.
struct RunSettings {
  std::string recorder;  // these three as in RunInfo
  std::vector<std::string> command;
  std::string target;
  DimensionSet separation = default_separation();
  WriterSettings::Mode mode = WriterSettings::Mode::replace;
  // Everyone may read the session, and the recorder runs for months. So it keeps no private code
  // and no command lines, and samples that cannot be written are lost at once, instead of waiting
  // in memory.
  bool is_public = false;
};

// The life of a recording, for operf and the daemon alike: a recorder and the naming of JIT code,
// joined to a run of a session. Several recordings, one after another, may share a session. The
// thread that makes it owns it.
//
//   Recording recording(session, settings, run, notify);
//   recording.open();
//   recording.recorder().resume();
//   while (...) recording.recorder().poll(descriptors);
//   recording.finish();
class Recording {
 public:
  // Opens the sources, and leaves the session alone.
  Recording(LiveSession& session, const RecorderSettings& settings, RunSettings run, Notify notify,
            std::span<const SourceMaker> sources = all_sources());
  ~Recording() { close(); }

  Recorder& recorder() { return recorder_; }
  const Recorder& recorder() const { return recorder_; }

  // Throws if the session could not take a run, and changes nothing.
  void prepare();
  // Adds the run that was prepared. Samples go there from now on.
  void begin();
  void open();
  // What has not been flushed goes to the next run.
  void close();
  // Opens a run if there is none, or it has been deleted.
  void restore();

  // Recorder::dump, and then names what JIT code it can, unless that is to wait for its turn.
  bool dump(std::optional<JitNamer::Moment> naming);
  // Marks the run as finished, and gives its description. Dump first.
  RecordingInfo finish();

  // Call it every second or so in a long recording: it lets go of JIT files while paused.
  void maintain();
  // Why JIT code stays unnamed, since the last call.
  std::vector<std::string> take_notices() { return jit_.take_notices(); }

 private:
  RecordingInfo describe() const;
  RecorderHooks hooks();

  LiveSession& session_;
  const RunSettings run_;
  const Notify notify_;
  JitNamer jit_;
  CommandLineKeeper command_lines_;
  Recorder recorder_;
  Recorder::Connection connection_;
};

}  // namespace op
