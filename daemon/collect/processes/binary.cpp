#include "daemon/collect/processes/binary.h"

#include "libop/base/text.h"

namespace op {

bool is_anonymous_mapping(std::string_view path) {
  if (path == "[vdso]") return false;
  for (const char* prefix : {"//", "/anon_hugepage", "/dev/zero", "/SYSV"}) {
    if (path.starts_with(prefix)) return true;
  }
  return !path.starts_with('/');
}

bool is_memfd(std::string_view path) {
  return path.starts_with("/memfd:");
}

std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  if (path.ends_with(kMark)) path.remove_suffix(kMark.size());
  return path;
}

bool is_jit_dump(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.ends_with(".dump") &&
         (name.starts_with("jit-") || path.starts_with("/tmp/.oprofile/jitdump/"));
}

}  // namespace op
