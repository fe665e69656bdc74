#include "libop/session/reading/session_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "libop/session/format/chunk_reader.h"
#include "libop/session/format/envelope.h"
#include "libop/session/reading/chunk_joiner.h"

namespace op {
namespace {

Session read_listed_files(const Path& directory, const Manifest& manifest, const ReadPlan& plan) {
  Session session = {.directory = directory, .info = manifest.info};
  ChunkReader reader(manifest, plan);
  ChunkJoiner joiner(manifest.info, plan);
  const bool is_one_flush = manifest.files.size() == 1 && manifest.files[0].groups.size() == 1;
  const auto join = [&](Profile& chunk) {
    if (is_one_flush && plan.callers) joiner.number_frames_as_in(chunk);
    joiner.add(chunk);
  };
  for (const SampleFile& file : manifest.files) {
    const auto is_wanted = [&](const ChunkGroup& group) { return reader.wants(group); };
    if (std::ranges::none_of(file.groups, is_wanted)) continue;
    const Path path = directory / file.name;
    const UniqueFd fd = open_regular(path);
    if (!fd) {
      session.warnings.push_back(fmt::format("sample file {} cannot be read ({}) and was skipped",
                                             path.native(), std::strerror(errno)));
    } else if (!reader.read(fd.get(), 0, file.groups, join)) {
      session.warnings.push_back(
          fmt::format("sample file {} is damaged; the samples in its damaged parts were skipped",
                      path.native()));
    }
  }
  session.coarsening = joiner.coarsening();
  session.profile = std::move(joiner).finish();
  return session;
}

std::optional<Extent> extent_of(const Manifest& manifest) {
  Extent extent;
  for (const SampleFile& file : manifest.files) {
    for (const ChunkGroup& group : file.groups) {
      if (group.chunks.empty() && group.bytes != 0) return std::nullopt;
      for (const ChunkSummary& chunk : group.chunks) {
        const auto [begin_ns, end_ns] = chunk.time;
        extent.add({.first = {begin_ns, begin_ns + chunk.bucket_ns},
                    .last = {end_ns - chunk.bucket_ns, end_ns},
                    .samples = chunk.samples});
      }
    }
  }
  return extent;
}

}  // namespace

void Extent::add(const Extent& other) {
  samples += other.samples;
  if (other.last.end_ns == 0) return;  // it has no times
  if (other.first.begin_ns < first.begin_ns) first = other.first;
  if (other.last.end_ns > last.end_ns) last = other.last;
}

bool is_native_session(const Path& directory) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(directory, ignored)) {
    const Path& path = entry.path();
    if (path.filename() == kManifestName || path.extension() == kSampleFileSuffix) return true;
  }
  return false;
}

Session read_session(const Path& directory, const ReadPlan& plan) {
  constexpr int kAttempts = 8;
  const Path path = directory / kManifestName;
  std::string sealed = read_file(path, kMaxPayloadBytes);
  for (int attempt = 1;; ++attempt) {
    Session session = read_listed_files(directory, open_manifest(sealed, path), plan);
    if (session.warnings.empty() || attempt == kAttempts) return session;
    // A recorder may have compacted the files since the manifest was read.
    std::string latest = read_file(path, kMaxPayloadBytes);
    if (latest == sealed) return session;
    sealed = std::move(latest);
  }
}

SessionOutline read_outline(const Path& directory) {
  const Path path = directory / kManifestName;
  const Manifest manifest = open_manifest(read_file(path, kMaxPayloadBytes), path);
  return {manifest.info, extent_of(manifest)};
}

Path kept_image_path(const Path& directory, const Image& image) {
  return directory / kKeptImagesName / kept_image_name(image);
}

}  // namespace op
