#pragma once

#include <string_view>

#include "libop/base/files/files.h"

namespace op {

// New contents for a file, which take its place in one step or not at all. What is not a regular
// file, such as /dev/stdout, is written in place.
class DraftFile {
 public:
  explicit DraftFile(Path path, mode_t mode = 0666);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();  // removes the draft, unless it was committed

  void write(std::string_view bytes);
  void commit();

  // Where the bytes are until then; empty if they go in place.
  const Path& draft() const { return draft_; }

 private:
  Path path_;
  Path draft_;
  UniqueFd fd_;
};

}  // namespace op
