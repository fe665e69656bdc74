#include "libop/session/format/chunk_reader.h"

#include "libop/base/files.h"
#include "libop/session/format/chunk_decoder.h"
#include "libop/session/format/envelope.h"

namespace op {
namespace {

bool read_group(int fd, uint64_t offset, uint64_t bytes, const Manifest& manifest,
                const ChunkVisitor& visit) {
  while (bytes > 0) {
    const size_t size = envelope_size(read_at(fd, offset, sizeof(EnvelopeHeader)));
    if (size == 0 || size > bytes) return false;
    const auto unsealed = unseal(read_at(fd, offset, size), manifest.session_id);
    if (!unsealed || unsealed->version > kFormatVersion) return false;
    std::optional<Profile> chunk = decode_chunk(unsealed->payload, manifest.info.metrics.size());
    if (!chunk) return false;
    visit(*chunk);
    offset += size;
    bytes -= size;
  }
  return true;
}

}  // namespace

bool read_chunks(int fd, uint64_t offset, std::span<const ChunkGroup> groups,
                 const Manifest& manifest, const ChunkVisitor& visit) {
  bool sound = true;
  for (const ChunkGroup& group : groups) {
    sound = read_group(fd, offset, group.bytes, manifest, visit) && sound;
    offset += group.bytes;
  }
  return sound;
}

}  // namespace op
