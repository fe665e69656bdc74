#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "libop/base/files/files.h"
#include "tests/support/skip.h"

namespace op::test {

Path source_path(std::string_view relative);
Path build_path(std::string_view relative);
// One of our programs, as built.
std::string tool(std::string_view name);
// A file of the reference folder beside the checkout, which may be absent.
std::optional<Path> shared_path(std::string_view relative);

// Everyone may enter and write it, so that commands run as another user can too.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const Path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ / name; }

 private:
  Path path_;
};

}  // namespace op::test
