#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libop/session/checksum_list.h"

namespace op {

// What a session is to keep of an image: `head`, followed by ranges of an open file.
struct ImageCopy {
  std::string head;
  int fd = -1;
  std::vector<FileRange> ranges;
  // The file's, which the copy gets too. If the file has another afterwards, nothing is kept.
  uint64_t modified_ns = 0;
  bool world_readable = false;
  bool is_debug_file = false;  // kept beside the binary, or in its stead

  uint64_t size() const {
    uint64_t total = head.size();
    for (const FileRange& range : ranges) total += range.size;
    return total;
  }
};

// All of an open file, as readable as its own mode says.
ImageCopy copy_of_file(int fd);

}  // namespace op
