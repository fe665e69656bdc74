#include "libop/session/format/chunk_reader.h"

#include <algorithm>

#include "libop/base/files/files.h"
#include "libop/session/format/envelope.h"

namespace op {

ChunkReader::ChunkReader(const Manifest& manifest, const ReadPlan& plan)
    : manifest_(manifest), period_(plan.period), decoder_(manifest.info.metrics.size(), plan) {
  for (MetricId id = 0; id < manifest.info.metrics.size(); ++id) {
    if (plan.wants(manifest.info.metrics[id])) wanted_metrics_ |= ChunkSummary::bit_of(id);
  }
}

bool ChunkReader::wants(const ChunkSummary& chunk) const {
  return (chunk.metrics & wanted_metrics_) != 0 && (!period_ || period_->touches(chunk.time));
}

bool ChunkReader::wants(const ChunkGroup& group) const {
  return group.chunks.empty() ||
         std::ranges::any_of(group.chunks, [&](const ChunkSummary& chunk) { return wants(chunk); });
}

bool ChunkReader::read(int fd, uint64_t offset, std::span<const ChunkGroup> groups,
                       const ChunkVisitor& visit) {
  bool sound = true;
  for (const ChunkGroup& group : groups) {
    if (group.chunks.empty()) sound = read_range(fd, offset, group.bytes, visit) && sound;
    uint64_t start = offset;
    for (const ChunkSummary& chunk : group.chunks) {
      if (wants(chunk)) sound = read_range(fd, start, chunk.bytes, visit) && sound;
      start += chunk.bytes;
    }
    offset += group.bytes;
  }
  return sound;
}

bool ChunkReader::read_range(int fd, uint64_t offset, uint64_t bytes, const ChunkVisitor& visit) {
  while (bytes > 0) {
    const size_t size = envelope_size(read_at(fd, offset, sizeof(EnvelopeHeader)));
    if (size == 0 || size > bytes) return false;
    const auto unsealed = unseal(read_at(fd, offset, size), manifest_.session_id);
    if (!unsealed || unsealed->version > kFormatVersion) return false;
    Profile* chunk = decoder_.decode(unsealed->payload);
    if (chunk == nullptr) return false;
    visit(*chunk);
    offset += size;
    bytes -= size;
  }
  return true;
}

}  // namespace op
