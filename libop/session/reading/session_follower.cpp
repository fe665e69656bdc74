#include "libop/session/reading/session_follower.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "libop/base/error.h"
#include "libop/base/file_time.h"
#include "libop/session/format/envelope.h"

namespace op {
namespace {

auto stamp_of_manifest(const struct stat& status) {
  return std::tuple<uint64_t, uint64_t, uint64_t>(status.st_ino, modified_ns(status),
                                                  status.st_size);
}

// Flushes are appended to it; the others hold what compaction has merged.
bool takes_flushes(const SampleFile& file) {
  return file.level == 0 && !file.groups.empty();
}

}  // namespace

SessionFollower::Flush::Flush(const ChunkGroup& group) : end_ns(group.end_ns) {
  for (const ChunkSummary& chunk : group.chunks) {
    begin_ns = std::min(begin_ns, chunk.time.begin_ns);
    samples += chunk.samples;
  }
}

bool SessionFollower::look() {
  const Path path = directory_ / kManifestName;
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && stamp_of_manifest(status) == stamp_) return false;
  const UniqueFd fd = open_regular(path);
  if (!fd && errno == ENOENT) return false;
  const auto sealed = fd ? read_all(fd.get(), kMaxPayloadBytes) : std::nullopt;
  if (!sealed || fstat(fd.get(), &status) != 0) fail_errno("read", path.native());
  manifest_ = open_manifest(*sealed, path);
  stamp_ = stamp_of_manifest(status);
  has_session_ = true;
  return true;
}

bool SessionFollower::read_since(uint64_t begin_ns, const ChunkVisitor& visit) {
  read_session_id_.reset();
  ChunkReader reader(manifest_, {.period = Interval{begin_ns, UINT64_MAX}});
  for (const SampleFile& file : manifest_.files) {
    if (!read_file_from(file, 0, reader, visit)) return false;
  }
  place_bookmarks();
  return true;
}

bool SessionFollower::read_new(const ChunkVisitor& visit) {
  if (std::exchange(read_session_id_, std::nullopt) != manifest_.session_id) return false;
  // Each flush takes back what the earlier ones said of such a metric.
  if (std::ranges::any_of(info().metrics, &Metric::restated)) return false;
  ChunkReader reader(manifest_);
  std::map<uint64_t, Bookmark> behind;
  const auto has_bookmark = [&](const SampleFile& file) {
    return bookmarks_.contains(file.application);
  };
  for (const SampleFile& file : manifest_.files) {
    if (!takes_flushes(file)) continue;
    const std::optional<size_t> first = first_unread(file);
    if (!first) return false;
    if (read_file_from(file, *first, reader, visit)) continue;
    // Its flushes will still be there, in the file that has just replaced it.
    if (!has_bookmark(file)) return false;
    behind.insert(*bookmarks_.find(file.application));
  }
  place_bookmarks();
  for (const auto& [application, bookmark] : behind) {
    bookmarks_.insert_or_assign(application, bookmark);
  }
  return true;
}

// Nothing if some unread flushes may have been merged with older ones.
std::optional<size_t> SessionFollower::first_unread(const SampleFile& file) const {
  const auto known = bookmarks_.find(file.application);
  if (known == bookmarks_.end()) {
    const bool was_compacted = std::ranges::any_of(manifest_.files, [&](const SampleFile& other) {
      return other.application == file.application && other.level != 0;
    });
    return was_compacted ? std::nullopt : std::optional<size_t>(0);
  }
  const Bookmark& bookmark = known->second;
  if (bookmark.file == file.name && bookmark.groups <= file.groups.size()) return bookmark.groups;
  const auto is_last_read = [&](const ChunkGroup& group) { return Flush(group) == bookmark.last; };
  if (std::ranges::count_if(file.groups, is_last_read) != 1) return std::nullopt;
  return std::ranges::find_if(file.groups, is_last_read) - file.groups.begin() + 1;
}

// False, having read nothing, if a newer manifest has done away with the file.
bool SessionFollower::read_file_from(const SampleFile& file, size_t first, ChunkReader& reader,
                                     const ChunkVisitor& visit) {
  const std::span<const ChunkGroup> groups = std::span(file.groups).subspan(first);
  if (std::ranges::none_of(groups, [&](const ChunkGroup& group) { return reader.wants(group); })) {
    return true;
  }
  const UniqueFd fd = open_regular(directory_ / file.name);
  struct stat status {};
  if (!fd && (stat((directory_ / kManifestName).c_str(), &status) != 0 ||
              stamp_of_manifest(status) != stamp_)) {
    return false;
  }
  const uint64_t offset = total_bytes(std::span(file.groups).first(first));
  if (!fd || !reader.read(fd.get(), offset, groups, visit)) damaged_file_ = file.name;
  return true;
}

void SessionFollower::place_bookmarks() {
  read_session_id_ = manifest_.session_id;
  bookmarks_.clear();
  for (const SampleFile& file : manifest_.files) {
    if (!takes_flushes(file)) continue;
    bookmarks_.emplace(file.application,
                       Bookmark{file.name, file.groups.size(), Flush(file.groups.back())});
  }
}

}  // namespace op
