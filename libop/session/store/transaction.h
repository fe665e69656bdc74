#pragma once

#include <set>
#include <span>
#include <string>

#include "libop/base/files/directory.h"
#include "libop/session/format/chunk_encoder.h"
#include "libop/session/format/chunk_reader.h"
#include "libop/session/format/manifest.h"

namespace op {

// One change to a session, which readers see whole or not at all. It only ever appends past the
// bytes that the committed manifest lists, or writes new files.
class Transaction {
 public:
  // An index into manifest().files.
  using FileIndex = size_t;

  Transaction(const Directory& session, Manifest& committed);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  // Deletes the files that the committed manifest does not need.
  ~Transaction();

  Manifest& manifest() { return draft_; }

  // The application's file of that level, which is made if there is none.
  FileIndex file_for(uint64_t application, uint32_t level, std::string_view label);

  void begin_group(FileIndex file);
  // Adds to the file's last group. The counts belong to the encoder's `profile`.
  void append(FileIndex file, const Profile& profile, ChunkEncoder& encoder,
              std::span<const Count> counts);
  void append(FileIndex file, const Profile& profile);

  // False if some of `groups`, which start at `offset` of the file `name`, are damaged.
  bool read(const std::string& name, uint64_t offset, std::span<const ChunkGroup> groups,
            const ChunkVisitor& visit) const;

  // Empties the file by giving it a new name, and returns what it was.
  SampleFile start_afresh(FileIndex file);
  void drop_oldest_groups(FileIndex file, size_t count);
  void drop_files_of_level(uint32_t level);  // other files' indexes change

  void commit();

 private:
  std::string new_file_name(std::string_view label);
  UniqueFd open_at_end(const SampleFile& file);

  const Directory& session_;
  Manifest& committed_;
  Manifest draft_;
  std::set<std::string> written_;
  bool leaves_garbage_ = false;
};

// The part of its name that tells people whose samples it holds.
std::string_view label_of(const SampleFile& file);

// Deletes the sample files that `manifest` does not list.
void sweep_session(const Directory& session, const Manifest& manifest);

}  // namespace op
