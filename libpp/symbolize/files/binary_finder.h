#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "libop/elf/debug_files.h"
#include "libop/session/profile.h"
#include "libop/session/resolved_names.h"
#include "libpp/symbolize/files/checked_copies.h"
#include "libpp/symbolize/files/debuginfod_client.h"
#include "libpp/symbolize/files/search_paths.h"

namespace op {

struct FoundBinary {
  enum class Status {
    found,
    other_time,   // found, but a legacy session recorded another modification time
    other_build,  // not found, and another build is in its place
    missing,
  };
  Status status = Status::missing;
  FoundFile file;
};

// Finds the files of a session's images. Any thread may use it.
class BinaryFinder {
 public:
  explicit BinaryFinder(SearchPaths paths);

  // Where the binary is nowhere, this may be its debug file, which holds no code.
  FoundBinary find_binary(const Image& image) const;
  // Empty if there is none, or if `binary` has its own debug information.
  FoundFile find_debug_file(const Image& image, const FoundFile& binary) const;
  FoundFile find_alt_file(const Image& image, const AltLink& link, const Path& debug_file) const;
  // The places where a file that was at `path` when it was built may be now.
  std::vector<Path> places_for(const Path& path) const;
  // The files below the image paths that have this name, or one that ends so.
  std::vector<Path> in_image_paths(std::string name) const;
  std::vector<Path> in_image_paths_ending(std::string_view suffix) const;

  // Those that the sessions hold in place of the binary.
  std::vector<ResolvedNames> resolved_names(const Image& image) const;

  // False for a file of the image that a session or the archive holds, and that is damaged.
  bool is_sound(const Image& image, const Path& file) const {
    return copies_.is_sound(image, file);
  }
  std::vector<Path> damaged_copies(const Image& image) const { return copies_.damaged(image); }
  bool is_kept_copy(const Path& file) const { return copies_.is_kept(file); }

 private:
  FoundBinary find_original(const Image& image) const;
  FoundFile open(const Image& image, const Path& path) const;
  std::vector<Path> candidates(const Image& image) const;
  const std::multimap<std::string, Path>& listing() const;
  std::vector<Path> debug_files_in_image_paths(const Image& image, std::string_view build_id) const;
  FoundFile find_lone_debug_file(const Image& image) const;
  FoundFile fetch(DebuginfodClient::Want want, std::string_view build_id, const Path& path) const;

  SearchPaths paths_;
  CheckedCopies copies_;
  std::vector<Path> roots_;
  std::unique_ptr<DebuginfodClient> debuginfod_;
  mutable std::once_flag listed_;
  mutable std::multimap<std::string, Path> listing_;  // of the image paths, by file name
};

// Whether a file is at the image's path, and is not the build that was recorded.
bool has_another_build(const Image& image);

}  // namespace op
