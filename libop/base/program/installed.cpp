#include "libop/base/program/installed.h"

namespace op {

std::optional<Path> find_own_file(std::string_view name) {
  std::error_code error;
  const Path tools = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  for (const char* libraries : {OPROFILE_BIN_TO_LIB, "../lib"}) {  // installed, or where built
    Path path = (tools / libraries / "oprofile" / name).lexically_normal();
    if (exists(path, error)) return path;
  }
  return std::nullopt;
}

Path own_tool_path(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

}  // namespace op
