#pragma once

#include <functional>
#include <span>

#include "libop/session/format/chunk_decoder.h"
#include "libop/session/format/manifest.h"

namespace op {

using ChunkVisitor = std::function<void(Profile&)>;

// Reads the chunks of a session's sample files, passing over those that hold nothing for a plan.
class ChunkReader {
 public:
  // `manifest` must outlive it.
  explicit ChunkReader(const Manifest& manifest, const ReadPlan& plan = {});

  bool wants(const ChunkGroup& group) const;

  // Gives `visit` each sound chunk of the groups that start at `offset` of a sample file, one at a
  // time. False if there was damage, which may cost the rest of its group.
  bool read(int fd, uint64_t offset, std::span<const ChunkGroup> groups, const ChunkVisitor& visit);

 private:
  bool wants(const ChunkSummary& chunk) const;
  bool read_range(int fd, uint64_t offset, uint64_t bytes, const ChunkVisitor& visit);

  const Manifest& manifest_;
  const std::optional<Interval> period_;
  uint64_t wanted_metrics_ = 0;  // as in ChunkSummary
  ChunkDecoder decoder_;
};

}  // namespace op
