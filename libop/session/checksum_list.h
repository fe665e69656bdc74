#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/files/files.h"

namespace op {

// In a session's directory, and at kArchiveChecksums in an archive.
inline constexpr char kChecksumsName[] = "checksums";
inline constexpr char kArchiveChecksums[] = "var/lib/oprofile/checksums";

// Bytes of a file.
struct FileRange {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Passes `head` and then those ranges of `fd` to `take`, piece by piece, and gives the checksum()
// of them all. Nothing if the file ends too soon.
std::optional<uint64_t> stream_with_checksum(std::string_view head, int fd,
                                             const std::vector<FileRange>& ranges,
                                             const std::function<void(std::string_view)>& take);

// The checksums of the copies that a session or an archive holds: a text file with "HEX NAME" on
// each line. NAME is usually a path from the root. Of two lines for one name the last holds.
class ChecksumList {
 public:
  enum class Verdict { unlisted, sound, damaged };

  ChecksumList() = default;
  // Empty if there is no such file.
  ChecksumList(const Path& root, const Path& list);

  std::optional<uint64_t> find(std::string_view name) const;
  bool lists(const Path& file) const { return find(name_of(file)).has_value(); }
  // Reads the whole file, if it is listed.
  Verdict check(const Path& file) const;

  void set(std::string_view name, uint64_t checksum);
  void erase_prefix(std::string_view prefix);
  std::string text() const;

 private:
  std::string name_of(const Path& file) const;

  Path root_;
  std::map<std::string, uint64_t> checksums_;
};

}  // namespace op
