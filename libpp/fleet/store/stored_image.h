#pragma once

#include <vector>

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libpp/fleet/store/rows.h"

// An image is three columns: its path, its build ID in hex, and the rest of its identity.
namespace op::fleet {

inline std::vector<uint64_t> identity_column(const Image& image) {
  const ImageIdentity& identity = image.identity;
  return {static_cast<uint64_t>(image.kind),
          identity.size,
          identity.content_hash,
          identity.inode,
          identity.mtime_s,
          image.is_interpreter ? 1U : 0U};
}

// From the path, the build ID as bytes, and the identity.
inline Image read_image(Rows::Row& row) {
  Image image{.path = std::string(row.text())};
  const std::string build_id(row.text());
  const std::vector<uint64_t> numbers = row.numbers();
  const std::optional<ImageKind> kind =
      numbers.size() >= 6 ? image_kind_numbered(numbers[0]) : std::nullopt;
  if (!kind)
    fail("{} is a kind of image that this release does not know; use a newer oprofile-ng",
         printable(image.path));
  image.kind = *kind;
  image.identity = {build_id, numbers[1], numbers[2], numbers[3], numbers[4]};
  image.is_interpreter = numbers[5] != 0;
  return image;
}

}  // namespace op::fleet
