#include "daemon/sources/heap/preloading.h"

#include <elf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "libop/agent/heap/wire.h"
#include "libop/base/error.h"
#include "libop/base/program/installed.h"
#include "libop/elf/elf_file.h"
#include "libop/elf/go/go_module.h"

namespace op::heap {
namespace {

bool gains_privilege(const char* program) {
  struct stat status {};
  return stat(program, &status) == 0 &&
         (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
          ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
          (getuid() != 0 && getxattr(program, "security.capability", nullptr, 0) > 0));
}

// The dynamic linker has no interpreter either, but it can be told to run a program.
bool is_static(const ElfFile& file, const std::string& path) {
  return file.has_section_table() && file.find_section(".interp") == nullptr &&
         !Path(path).filename().native().starts_with("ld-");
}

}  // namespace

Shim::Shim() {
  path_ = find_own_file(kShimName).value_or("");
  if (path_.empty()) fail("--heap needs {}, which was not installed with this program", kShimName);
  if (path_.find_first_of(" :$") == std::string::npos) return;
  file_ = open_regular(path_);
  path_ = fmt::format("/proc/{}/fd/{}", getpid(), file_.get());
}

void Shim::preload(Environment& environment) const {
  environment.prepend("LD_PRELOAD", path_, ':');
  // Or a program that GCC built with AddressSanitizer would refuse to start.
  environment.prepend("ASAN_OPTIONS", "verify_asan_link_order=0", ':');
}

std::optional<std::string> why_heap_is_hidden(const std::string& program) {
  if (gains_privilege(program.c_str())) {
    return "it is setuid or setgid, or has capabilities, so it ignores LD_PRELOAD. Profile a plain "
           "copy";
  }
  const std::unique_ptr<ElfFile> file = ElfFile::open(program);
  if (!file) return std::nullopt;
  if (is_go_binary(*file)) {
    return "it is a Go program, which does not use malloc. Use Go's own heap profile, from "
           "runtime/pprof";
  }
  if (!file->is_64_bit()) return "it is a 32-bit program, and --heap needs a 64-bit one";
  if (is_static(*file, program)) {
    return "it is linked statically, so nothing can be loaded into it. Link it dynamically";
  }
  return std::nullopt;
}

}  // namespace op::heap
