#include "tests/support/paths.h"

#include <sys/stat.h>

#include <cstdlib>

#include "libop/base/error.h"

namespace op::test {

Path source_path(std::string_view relative) {
  return Path(SOURCE_DIR) / relative;
}

Path build_path(std::string_view relative) {
  return Path(BUILD_DIR) / relative;
}

std::string tool(std::string_view name) {
  return build_path("bin") / name;
}

std::optional<Path> shared_path(std::string_view relative) {
  const Path path = (source_path("../shared") / relative).lexically_normal();
  return std::filesystem::exists(path) ? std::optional(path) : std::nullopt;
}

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "oprofile-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail_errno("create", name);
  path_ = std::filesystem::canonical(name);
  chmod(path_.c_str(), 01777);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace op::test
