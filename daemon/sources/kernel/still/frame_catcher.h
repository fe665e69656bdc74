#pragma once

#include <map>

#include "daemon/sources/kernel/sampler.h"
#include "daemon/sources/kernel/still/watcher.h"

namespace op {

// Gets the interpreted frames of the kernel's samples. It has a watcher on each CPU while there are
// interpreters, and nothing otherwise. The collecting thread owns it.
class FrameCatcher {
 public:
  FrameCatcher(Sampler& sampler, Interpreters& interpreters, const RecordClock& clock)
      : sampler_(sampler), reader_(interpreters, clock) {}

  // After each process record.
  void follow(const Record& record);
  void maintain();

  // While it watches, each sample would wake whoever polls its ring. Poll this instead.
  std::optional<int> bell() const {
    return watchers_.empty() ? std::nullopt : std::optional(bell_.get());
  }
  void answer_bell() const;

  // Null if there is no interpreter, or its thread had moved on.
  std::shared_ptr<const InterpretedStack> frames_of(const SampleRecord& sample, uint64_t time_ns,
                                                    int cpu);

 private:
  void start_watching();

  Sampler& sampler_;
  StillReader reader_;
  UniqueFd bell_;
  uint64_t last_needed_ns_ = 0;
  std::map<int, Watcher> watchers_;  // by CPU
};

}  // namespace op
