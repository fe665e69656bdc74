#pragma once

#include <memory>
#include <span>
#include <vector>

#include "daemon/sources/source.h"

namespace op {

// The sources of one recording, drained together in time order.
class SourceSet {
 public:
  SourceSet(std::span<const SourceMaker> makers, SourceContext context);

  auto begin() const { return sources_.begin(); }
  auto end() const { return sources_.end(); }

  // Only what the sources declare.
  const RecordingInfo& declared() const { return declared_; }
  uint64_t time_to_fill_ns() const;

  // Charges every record from before now.
  void drain(Collector& collector);

 private:
  struct Origin {
    Source* source = nullptr;
    size_t queue = 0;
  };

  const RecordClock& clock_;
  std::vector<std::unique_ptr<Source>> sources_;
  RecordingInfo declared_;
  std::vector<RecordQueue*> queues_;
  std::vector<Origin> origins_;  // of each of those
};

}  // namespace op
