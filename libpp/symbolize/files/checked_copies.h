#pragma once

#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "libop/elf/debug_files.h"
#include "libop/session/checksum_list.h"
#include "libop/session/profile.h"
#include "libpp/symbolize/files/search_paths.h"

namespace op {

// The files that the sessions and the archive hold, each checked before it is used. Any thread may
// use it.
class CheckedCopies {
 public:
  explicit CheckedCopies(const SearchPaths& paths);

  // Empty also if the copy has `size_at_hand` bytes, as the same build that the caller already has.
  FoundFile kept_binary(const Image& image, uint64_t size_at_hand) const;
  FoundFile kept_debug_file(const Image& image) const;
  bool is_kept(const Path& file) const;

  // True for a file that has no checksum.
  bool is_sound(const Image& image, const Path& file) const;
  // The image's files that were found not to be.
  std::vector<Path> damaged(const Image& image) const;

 private:
  ChecksumList::Verdict check(const Image& image, const Path& file) const;
  FoundFile open_kept(const Image& image, const Path& path) const;
  void note_damage(const Image& image, const Path& file) const;

  std::vector<Path> sessions_;
  std::vector<ChecksumList> lists_;
  mutable std::mutex mutex_;
  mutable std::map<const Image*, std::set<Path>> damaged_;
};

}  // namespace op
