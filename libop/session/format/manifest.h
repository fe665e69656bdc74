#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/files/files.h"
#include "libop/session/profile.h"
#include "libop/session/session_info.h"

namespace op {

inline constexpr char kManifestName[] = "manifest";
inline constexpr char kSampleFileSuffix[] = ".samples";
inline constexpr char kKeptImagesName[] = "images";

// What a reader needs to know in order to pass over a chunk.
struct ChunkSummary {
  uint64_t bytes = 0;
  uint64_t samples = 0;
  uint64_t metrics = 0;    // bit_of() each that it has counts of
  Interval time;           // that its buckets cover
  uint64_t bucket_ns = 0;  // the widest

  static uint64_t bit_of(MetricId metric) { return uint64_t{1} << std::min(metric, 63U); }
};

// The chunks that one flush or one compaction appended to a file.
struct ChunkGroup {
  uint64_t bytes = 0;
  uint64_t end_ns = 0;
  uint64_t attributed = 0;
  std::vector<ChunkSummary> chunks;  // none if version 1 wrote it
};

uint64_t total_bytes(std::span<const ChunkGroup> groups);

struct SampleFile {
  std::string name;
  uint64_t application = 0;  // image_key()
  uint32_t level = 0;
  std::vector<ChunkGroup> groups;  // back to back, oldest first

  uint64_t bytes() const { return total_bytes(groups); }
};

// Says what a session holds. Bytes that it does not list are not part of the session.
struct Manifest {
  uint64_t session_id = 0;
  uint64_t next_file_number = 1;
  std::vector<SampleFile> files;
  SessionInfo info;

  uint64_t end_ns() const;  // of the latest time bucket
};

std::string encode_manifest(const Manifest& manifest);
std::optional<Manifest> decode_manifest(std::string_view payload);

// Throws if `sealed`, which came from `path`, is damaged or from a newer release.
Manifest open_manifest(std::string_view sealed, const Path& path);

// Stored, so it can never change.
uint64_t image_key(const Image& image);
// The name of the image's copy inside kKeptImagesName.
std::string kept_image_name(const Image& image);

}  // namespace op
