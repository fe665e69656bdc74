#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libop/elf/elf_file.h"

namespace op {

inline constexpr char kDebugTree[] = "/usr/lib/debug";

struct FoundFile {
  std::unique_ptr<ElfFile> elf;
  Path path;

  explicit operator bool() const { return elf != nullptr; }
};

// `path` as it is in a tree that was copied or mounted at `root`.
Path under_root(const Path& root, const Path& path);

// "/usr/lib/debug/.build-id/ab/cdef.debug"
Path build_id_path(std::string_view build_id);

// Whether it has what stripping removes. A file that is named like a debug file need not.
bool adds_information(const ElfFile& file);

// The name in .gnu_debuglink, or nothing.
std::optional<std::string> debug_link_name(const ElfFile& binary);

// The separate debug file of this very build, by build ID and then by .gnu_debuglink.
// `found_at` is where the binary is now and `recorded_path` where it ran from. `roots` are the
// trees to look in, in order; "/" is not implied. A file for which `may_use` is false is passed
// over.
FoundFile find_debug_file(const ElfFile& binary, const Path& found_at, const Path& recorded_path,
                          const std::vector<Path>& roots,
                          const std::function<bool(const Path&)>& may_use = {});

// .gnu_debugaltlink: the file in which dwz put what several debug files share.
struct AltLink {
  Path path;
  std::string build_id;
};
std::optional<AltLink> read_alt_link(const ElfFile& debug_file);
FoundFile find_alt_file(const AltLink& link, const Path& debug_file,
                        const std::vector<Path>& roots);

}  // namespace op
