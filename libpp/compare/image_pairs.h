#pragma once

#include <string>
#include <vector>

#include "libop/session/profile.h"

namespace op {

// By image. Two images are the same binary, perhaps rebuilt, if they have the same key.
struct ImageKeys {
  std::vector<std::string> before;
  std::vector<std::string> after;
};

// Binaries match by path, else by base name without a library's version. With `one_program`, the
// two main executables match if neither ran on the other side.
ImageKeys pair_images(const Profile& before, const Profile& after, bool one_program);

}  // namespace op
