#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace op {

inline constexpr uint32_t kFormatVersion = 2;
// Ten times what the writer puts in a chunk, and it bounds decompression.
inline constexpr size_t kMaxPayloadBytes = size_t{64} << 20;

// What precedes the zstd frame of a manifest or a chunk, in every format version. Little-endian.
struct EnvelopeHeader {
  uint64_t magic;
  uint64_t checksum;  // of all that follows it, the frame included
  uint32_t version;
  uint32_t frame_bytes;
};

std::string seal(std::string_view payload, uint64_t checksum_seed);

// The size of the envelope that `bytes` starts with, going by its header alone; 0 if there is none.
size_t envelope_size(std::string_view bytes);

struct Unsealed {
  uint32_t version = 0;
  std::string payload;  // empty if the version is newer than ours
};

// Nothing unless `bytes` is exactly one sound envelope.
std::optional<Unsealed> unseal(std::string_view bytes, uint64_t checksum_seed);

}  // namespace op
