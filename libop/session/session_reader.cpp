#include "libop/session/session_reader.h"

#include <cerrno>
#include <cstring>

#include "libop/base/error.h"
#include "libop/session/chunk_joiner.h"
#include "libop/session/format/chunk_reader.h"
#include "libop/session/format/envelope.h"

namespace op {
namespace {

Session read_listed_files(const Path& directory, const Manifest& manifest, const ReadPlan& plan) {
  Session session = {.directory = directory, .info = manifest.info};
  ChunkJoiner joiner(plan);
  for (const SampleFile& file : manifest.files) {
    const Path path = directory / file.name;
    const UniqueFd fd = open_regular(path);
    if (!fd) {
      session.warnings.push_back(fmt::format("sample file {} cannot be read ({}) and was skipped",
                                             path.native(), std::strerror(errno)));
    } else if (!read_chunks(fd.get(), 0, file.groups, manifest,
                            [&](Profile& chunk) { joiner.add(std::move(chunk)); })) {
      session.warnings.push_back(
          fmt::format("sample file {} is damaged; the samples in its damaged parts were skipped",
                      path.native()));
    }
  }
  session.profile = std::move(joiner).finish();
  return session;
}

}  // namespace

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

SessionInfo read_session_info(const Path& directory) {
  const Path path = directory / kManifestName;
  return open_manifest(read_file(path, kMaxPayloadBytes), path).info;
}

Path kept_image_path(const Path& directory, const Image& image) {
  return directory / kKeptImagesName / kept_image_name(image);
}

}  // namespace op
