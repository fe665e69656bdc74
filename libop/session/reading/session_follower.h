#pragma once

#include <map>
#include <optional>
#include <string>

#include "libop/session/format/chunk_reader.h"

namespace op {

// Reads a session that grows, each flush once, although its recorder compacts and renames files.
class SessionFollower {
 public:
  explicit SessionFollower(Path directory) : directory_(std::move(directory)) {}

  const Path& directory() const { return directory_; }

  // Reads the manifest if it has been replaced, and says so. One that has gone is no news, since
  // another session may be taking its place. Throws if it is damaged or may not be read.
  bool look();

  // These tell of the last look() that found a manifest; all is empty before that.
  bool has_session() const { return has_session_; }
  uint64_t session_id() const { return manifest_.session_id; }
  const SessionInfo& info() const { return manifest_.info; }
  uint64_t end_ns() const { return manifest_.end_ns(); }  // of the latest time bucket

  // Both give false if `visit` may have missed something. The reader must then forget what it was
  // given, look() again and read_since().
  // The chunks that hold anything from `begin_ns` on.
  bool read_since(uint64_t begin_ns, const ChunkVisitor& visit);
  // Those that were added since the last read.
  bool read_new(const ChunkVisitor& visit);

  // The latest file that had to be skipped; empty if none.
  const std::string& damaged_file() const { return damaged_file_; }

 private:
  // What stays the same of a flush while its file is copied or rewritten.
  struct Flush {
    uint64_t begin_ns = UINT64_MAX;
    uint64_t end_ns = 0;
    uint64_t samples = 0;

    explicit Flush(const ChunkGroup& group);
    bool operator==(const Flush&) const = default;
  };
  // How far an application's newest file has been read.
  struct Bookmark {
    std::string file;
    size_t groups = 0;
    Flush last;
  };

  std::optional<size_t> first_unread(const SampleFile& file) const;
  bool read_file_from(const SampleFile& file, size_t first, ChunkReader& reader,
                      const ChunkVisitor& visit);
  void place_bookmarks();

  Path directory_;
  std::tuple<uint64_t, uint64_t, uint64_t> stamp_;  // the manifest's inode, time and size
  bool has_session_ = false;
  Manifest manifest_;
  std::optional<uint64_t> read_session_id_;
  std::map<uint64_t, Bookmark> bookmarks_;  // by application
  std::string damaged_file_;
};

}  // namespace op
