#include "libop/session/checksum_list.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>

#include "libop/base/handle.h"
#include "libop/base/text.h"

namespace op {

std::optional<uint64_t> stream_with_checksum(std::string_view head, int fd,
                                             const std::vector<FileRange>& ranges,
                                             const std::function<void(std::string_view)>& take) {
  constexpr uint64_t kPieceBytes = 96 << 10;
  const Handle<XXH3_state_t, XXH3_freeState> state(XXH3_createState());
  XXH3_64bits_reset(state.get());
  const auto pass = [&](std::string_view piece) {
    XXH3_64bits_update(state.get(), piece.data(), piece.size());
    if (take) take(piece);
  };
  pass(head);
  for (const FileRange& range : ranges) {
    for (uint64_t done = 0; done < range.size;) {
      const std::string piece =
          read_at(fd, range.offset + done, std::min(kPieceBytes, range.size - done));
      if (piece.empty()) return std::nullopt;
      pass(piece);
      done += piece.size();
    }
  }
  return XXH3_64bits_digest(state.get());
}

ChecksumList::ChecksumList(const Path& root, const Path& list) : root_(root.lexically_normal()) {
  constexpr size_t kDigits = 16;
  for (const std::string& line : split(try_read_file(root / list).value_or(""), '\n')) {
    // A checksum that cannot be read vouches for nothing.
    if (line.size() > kDigits + 1) {
      checksums_[line.substr(kDigits + 1)] = parse_number(line.substr(0, kDigits), 16).value_or(0);
    }
  }
}

std::string ChecksumList::name_of(const Path& file) const {
  return checksums_.empty() ? Path() : file.lexically_normal().lexically_relative(root_);
}

std::optional<uint64_t> ChecksumList::find(std::string_view name) const {
  const auto found = checksums_.find(printable(name));
  return found != checksums_.end() ? std::optional(found->second) : std::nullopt;
}

ChecksumList::Verdict ChecksumList::check(const Path& file) const {
  const std::optional<uint64_t> expected = find(name_of(file));
  const UniqueFd fd = expected ? open_regular(file) : UniqueFd();
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) return Verdict::unlisted;
  const FileRange whole{0, static_cast<uint64_t>(status.st_size)};
  return stream_with_checksum({}, fd.get(), {whole}, {}) == expected ? Verdict::sound
                                                                     : Verdict::damaged;
}

void ChecksumList::set(std::string_view name, uint64_t checksum) {
  checksums_[printable(name)] = checksum;
}

void ChecksumList::erase_prefix(std::string_view prefix) {
  std::erase_if(checksums_, [start = printable(prefix)](const auto& entry) {
    return entry.first.starts_with(start);
  });
}

std::string ChecksumList::text() const {
  std::string text;
  for (const auto& [name, checksum] : checksums_)
    text += fmt::format("{:016x} {}\n", checksum, name);
  return text;
}

}  // namespace op
