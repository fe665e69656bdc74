#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "libop/session/format/chunk_tables.h"

namespace op {

// Decodes chunk after chunk into the same memory.
class ChunkDecoder {
 public:
  explicit ChunkDecoder(size_t metric_count, ReadPlan plan = {})
      : metric_count_(metric_count), plan_(std::move(plan)) {}

  // Null unless every index in the payload is in range, so that users of a Profile need no checks.
  // It may hold more than the plan asks for, and rows may repeat. Valid until the next call.
  Profile* decode(std::string_view payload);

 private:
  const size_t metric_count_;
  const ReadPlan plan_;
  Profile profile_;
  std::vector<uint64_t> column_;
};

// The whole of one chunk.
std::optional<Profile> decode_chunk(std::string_view payload, size_t metric_count);

}  // namespace op
