#pragma once

#include <poll.h>

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "daemon/sources/source.h"
#include "libop/base/error.h"
#include "libop/session/writing/profile_sink.h"
#include "libop/session/writing/session_writer.h"

namespace op {

struct RecorderHooks {
  ProcessHooks processes;  // called on the thread that drives the recorder
  // Called on the flushing thread just before each batch goes to the sink. Records are timed by
  // CLOCK_MONOTONIC. It must keep the number of samples; if it throws Error, the flush has failed.
  std::function<void(Batch&)> edit_batch;
};

struct RecorderStatus {
  Ledger ledger;            // of every flush since the recorder was made, failed ones included
  std::string write_error;  // why the last flush failed; empty if it did not
};

// Collects from the sources, and flushes the counts to a sink on a thread of its own. One thread
// must make and drive it, and only that thread is ever notified. Nothing is lost if that thread
// stays away from poll() for a while. Recording joins it to a session.
class Recorder {
 public:
  // While it lives the recorder may use a sink. Its end waits for any flush under way, but starts
  // none: what has not been dumped goes to the next sink. It must not outlive the recorder.
  class Connection {
   public:
    Connection() = default;
    explicit Connection(Recorder* recorder) : recorder_(recorder) {}
    void reset() { recorder_.reset(); }

   private:
    struct Disconnect {
      void operator()(Recorder* recorder) const;
    };
    std::unique_ptr<Recorder, Disconnect> recorder_;
  };

  // Opens every source. Throws, with the cause and the fix, if it cannot.
  Recorder(RecorderSettings settings, Notify notify, RecorderHooks hooks = {},
           std::span<const SourceMaker> sources = all_sources());
  ~Recorder();

  // The machine, the events as they were really opened, and the run's version, start (now) and
  // unwinding. The separation and the run's recorder, command and target are the caller's to set.
  // Ask again at the end for the mean count of events that are sampled at a frequency.
  RecordingInfo describe() const;

  // Before a command starts.
  void edit_environment(Environment& environment) const;

  // End the previous connection first.
  [[nodiscard]] Connection connect(ProfileSink& sink);

  // Sampling is on, or off, when these return. Processes are followed either way.
  void resume();
  void pause();
  bool is_sampling() const;

  // Collects, flushes on the timer and follows CPUs that come online, until one of `descriptors`
  // is ready (true; see its revents) or monotonic_ns() reaches the deadline (false).
  bool poll(std::span<pollfd> descriptors, uint64_t deadline_ns = kEndOfTime);

  // Returns once every sample so far is in the sink. False if the write failed: status() says why,
  // those samples are counted as lost in the next flush that works, and recording goes on.
  // From then until the next poll() or dump(), the caller may use the sink itself.
  bool dump();

  // Forgets every sample that has not been flushed.
  void discard();

  RecorderStatus status() const;
  // Those of the target, as far as its records have been collected.
  std::vector<pid_t> running_processes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace op
