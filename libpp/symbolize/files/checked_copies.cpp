#include "libpp/symbolize/files/checked_copies.h"

#include <algorithm>

#include "libop/elf/identity.h"
#include "libop/session/reading/session_reader.h"

namespace op {
namespace {

using Verdict = ChecksumList::Verdict;

// All that can be asked of a copy without a checksum. Unlike an original, it was never stripped.
bool has_recorded_identity(const ElfFile& file, const ImageIdentity& recorded) {
  if (recorded.build_id.empty() && recorded.size == 0) return true;
  return matches(file, {recorded.build_id, recorded.size, recorded.content_hash}) &&
         (recorded.content_hash == 0 || recorded.build_id.empty() ||
          identify(file).content_hash == recorded.content_hash);
}

}  // namespace

CheckedCopies::CheckedCopies(const SearchPaths& paths) : sessions_(paths.other_sessions) {
  if (!paths.session.empty()) sessions_.insert(sessions_.begin(), paths.session);
  for (const Path& session : sessions_) lists_.emplace_back(session, kChecksumsName);
  if (!paths.archive.empty()) lists_.emplace_back(paths.archive, kArchiveChecksums);
  for (const Path& archive : paths.other_archives) lists_.emplace_back(archive, kArchiveChecksums);
}

Verdict CheckedCopies::check(const Image& image, const Path& file) const {
  for (const ChecksumList& list : lists_) {
    const Verdict verdict = list.check(file);
    if (verdict == Verdict::damaged) note_damage(image, file);
    if (verdict != Verdict::unlisted) return verdict;
  }
  return Verdict::unlisted;
}

bool CheckedCopies::is_sound(const Image& image, const Path& file) const {
  return check(image, file) != Verdict::damaged;
}

FoundFile CheckedCopies::open_kept(const Image& image, const Path& path) const {
  const Verdict verdict = check(image, path);
  if (verdict == Verdict::damaged || !open_regular(path)) return {};
  std::unique_ptr<ElfFile> file = ElfFile::open(path);
  if (verdict == Verdict::sound || (file && has_recorded_identity(*file, image.identity))) {
    return {std::move(file), path};
  }
  note_damage(image, path);
  return {};
}

FoundFile CheckedCopies::kept_binary(const Image& image, uint64_t size_at_hand) const {
  for (const Path& session : sessions_) {
    const Path path = kept_image_path(session, image);
    std::error_code error;
    const uint64_t size = std::filesystem::file_size(path, error);
    if (error || (size_at_hand != 0 && size == size_at_hand)) continue;
    if (FoundFile file = open_kept(image, path)) return file;
  }
  return {};
}

FoundFile CheckedCopies::kept_debug_file(const Image& image) const {
  for (const Path& session : sessions_) {
    if (FoundFile file = open_kept(image, kept_image_path(session, image) += ".debug")) return file;
  }
  return {};
}

bool CheckedCopies::is_kept(const Path& file) const {
  return std::any_of(sessions_.begin(), sessions_.end(), [&](const Path& session) {
    return file.parent_path() == kept_image_path(session, {}).parent_path();
  });
}

void CheckedCopies::note_damage(const Image& image, const Path& file) const {
  const std::lock_guard lock(mutex_);
  damaged_[&image].insert(file);
}

std::vector<Path> CheckedCopies::damaged(const Image& image) const {
  const std::lock_guard lock(mutex_);
  const std::set<Path>& files = damaged_[&image];
  return {files.begin(), files.end()};
}

}  // namespace op
