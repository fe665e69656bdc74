#include "libop/elf/debug_files.h"

#include <libdeflate.h>

#include "libop/base/text.h"
#include "libop/elf/field_reader.h"
#include "libop/elf/section_contents.h"

namespace op {
namespace {

struct DebugLink {
  std::string name;
  uint64_t crc = 0;
};

std::string link_section(const ElfFile& file, std::string_view name) {
  constexpr uint64_t kMaxLinkBytes = 8192;
  const Section* section = file.find_section(name);
  return section != nullptr ? section_contents(file, *section, kMaxLinkBytes) : std::string();
}

std::optional<DebugLink> read_debug_link(const ElfFile& binary) {
  const std::string bytes = link_section(binary, ".gnu_debuglink");
  FieldReader reader(bytes, binary.is_big_endian());
  const std::string_view name = reader.c_string();
  reader.skip(3 - name.size() % 4);
  const uint64_t crc = reader.number(4);
  if (!reader.ok() || name.empty() || name.find('/') != name.npos) return std::nullopt;
  return DebugLink{std::string(name), crc};
}

uint64_t file_crc(const ElfFile& file) {
  constexpr uint64_t kStepBytes = 256 << 10;
  uint32_t crc = 0;
  for (uint64_t offset = 0; offset < file.size(); offset += kStepBytes) {
    const std::string bytes = file.read(FileOffset(offset), kStepBytes);
    crc = libdeflate_crc32(crc, bytes.data(), bytes.size());
  }
  return crc;
}

template <typename Predicate>
FoundFile first_match(const std::vector<Path>& candidates, Predicate is_wanted,
                      const std::function<bool(const Path&)>& may_use = {}) {
  for (const Path& path : candidates) {
    if (may_use && !may_use(path)) continue;
    std::unique_ptr<ElfFile> file = ElfFile::open(path);
    if (file && is_wanted(*file)) return {std::move(file), path};
  }
  return {};
}

}  // namespace

Path under_root(const Path& root, const Path& path) {
  return root / (Path("/") / path).lexically_normal().relative_path();
}

Path build_id_path(std::string_view build_id) {
  const std::string hex = to_hex(build_id);
  const size_t head = std::min<size_t>(hex.size(), 2);
  return Path(kDebugTree) / ".build-id" / hex.substr(0, head) / (hex.substr(head) + ".debug");
}

bool adds_information(const ElfFile& file) {
  return file.find_section(".symtab") != nullptr || find_debug_section(file, "info") != nullptr;
}

std::optional<std::string> debug_link_name(const ElfFile& binary) {
  const std::optional<DebugLink> link = read_debug_link(binary);
  return link ? std::optional(link->name) : std::nullopt;
}

FoundFile find_debug_file(const ElfFile& binary, const Path& found_at, const Path& recorded_path,
                          const std::vector<Path>& roots,
                          const std::function<bool(const Path&)>& may_use) {
  std::vector<Path> candidates;
  if (!binary.build_id().empty()) {
    for (const Path& root : roots) {
      candidates.push_back(under_root(root, build_id_path(binary.build_id())));
    }
  }
  const std::optional<DebugLink> link = read_debug_link(binary);
  const Path name = link ? link->name : recorded_path.filename().string() + ".debug";
  const auto add_beside = [&](const Path& directory) {
    candidates.push_back(directory / ".debug" / name);
    candidates.push_back(directory / name);
  };
  add_beside(found_at.parent_path());
  for (const Path& root : roots) {
    add_beside(under_root(root, recorded_path.parent_path()));
    candidates.push_back(under_root(under_root(root, kDebugTree), recorded_path.parent_path()) /
                         name);
  }
  return first_match(
      candidates,
      [&](const ElfFile& file) {
        // The binary itself, or a copy of it, would match by its build ID.
        if (file.size() == binary.size() && file.sections().size() == binary.sections().size()) {
          return false;
        }
        if (!adds_information(file)) return false;
        if (!binary.build_id().empty() && !file.build_id().empty()) {
          return file.build_id() == binary.build_id();
        }
        return link && file_crc(file) == link->crc;
      },
      may_use);
}

std::optional<AltLink> read_alt_link(const ElfFile& debug_file) {
  const std::string bytes = link_section(debug_file, ".gnu_debugaltlink");
  ByteReader reader(bytes);
  const std::string_view path = reader.c_string();
  if (reader.remaining() == 0) return std::nullopt;
  return AltLink{path, std::string(reader.rest())};
}

FoundFile find_alt_file(const AltLink& link, const Path& debug_file,
                        const std::vector<Path>& roots) {
  std::vector<Path> candidates;
  for (const Path& root : roots) {
    candidates.push_back(under_root(root, build_id_path(link.build_id)));
    if (link.path.is_absolute()) candidates.push_back(under_root(root, link.path));
  }
  // A relative link counts from the real file, not from a .build-id link to it.
  std::error_code ignored;
  candidates.push_back(std::filesystem::canonical(debug_file, ignored).parent_path() / link.path);
  candidates.push_back(debug_file.parent_path() / link.path.filename());
  return first_match(candidates,
                     [&](const ElfFile& file) { return file.build_id() == link.build_id; });
}

}  // namespace op
