#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/collect/collector.h"
#include "daemon/sources/recorder_settings.h"
#include "libop/session/writing/profile_sink.h"

namespace op {

// Gives JIT code its names while a recorder runs. Most frames are named on their way to the disk;
// those whose runtime tells of them later are named where they are stored.
// Call it from the thread that drives the recorder, which it must outlive.
class JitNamer {
 public:
  struct Settings {
    // Whether to save machine code from a dump that not everyone may read.
    bool keep_private_code = true;
    uint64_t bucket_ns = RecorderSettings().bucket_ns;
  };
  enum class Moment {
    pause,  // more may be learned later
    end,    // of the session: whatever the files say now has to do
  };

  explicit JitNamer(Settings settings);
  ~JitNamer();

  ProcessHooks hooks();
  // For the flushing thread, just before the batch goes to the sink.
  void name(Batch& batch);

  // Where batches go from now on, or null. Call it while the recorder is not flushing.
  void use_sink(ProfileSink* sink);

  // Names all that it can of what is stored. Call it straight after Recorder::dump.
  void catch_up(Moment moment);

  // Whether a process with JIT code has ended and is not done with. It takes a few flushes to
  // read its files and then close them, and a paused recorder makes none.
  bool holds_ended_processes();

  // Why files were not used, since the last call. Only the first few dozen are ever kept.
  std::vector<std::string> take_notices();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace op
