#pragma once

#include <functional>
#include <memory>
#include <string>

#include "libop/session/session_info.h"
#include "libop/session/writing/profile_sink.h"
#include "libop/session/writing/session_directory.h"

namespace op {

struct ResolvedNames;

// What a recorder is about to do.
struct RecordingInfo {
  MachineInfo machine;
  DimensionSet separation = default_separation();
  std::vector<Metric> metrics;  // batches number their metrics as here
  RunInfo run;                  // the writer keeps end_ns, finished and the ledger up to date
  Dimensions declared;          // those whose values the batches' contexts have as labels
};

struct WriterSettings {
  enum class Mode {
    replace,  // `current` becomes `previous` at once
    append,   // adds to `current`, if there is one
    staged,   // as replace, but only in finish(); without that call nothing changes
  };
  Mode mode = Mode::replace;
  uint64_t max_bytes = 0;  // the oldest samples go when the files pass this; 0 is no limit
  // Compaction merges the contexts of processes for which this is false. Unset, it merges none.
  std::function<bool(int32_t pid)> is_running;
  // Whether old flushes are merged into wider time buckets.
  bool compact = true;
  // Making the writer then only shows that the session can be written; begin() changes it.
  bool wait_for_begin = false;
};

// Adds one run to samples/current. Make it only once recording is sure to start, and use it from
// one thread at a time. A flush syncs files and may compact them, so keep it off the thread that
// drains the rings.
class SessionWriter final : public ProfileSink {
 public:
  // `directory` must outlive it.
  SessionWriter(const SessionDirectory& directory, RecordingInfo recording,
                WriterSettings settings);
  ~SessionWriter() override;

  // Once, before anything else, if the settings say to wait for it.
  void begin();

  void flush(const Profile& batch, const Ledger& ledger) override;
  void keep_image(const Image& image, const ImageCopy& copy) override;
  uint64_t room_for_own_builds() const override;
  void rewrite(const Image& application, const std::function<void(Profile&)>& edit) override;

  void keep_names(const Image& image, const ResolvedNames& names);

  // For facts that are known late. They are stored by the next flush, or by finish().
  RunInfo& run();
  std::vector<RunInfo>& runs();  // for a session that is put together from the runs of others
  MachineInfo& machine();
  Metric& metric(MetricId metric);

  // Marks the run as finished.
  void finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace op
