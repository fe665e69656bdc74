#include "daemon/runtimes/python/build.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "daemon/unwind/unwind_table.h"
#include "libop/base/byte_reader.h"
#include "libop/base/text.h"
#include "libop/elf/symbols/raw_symbols.h"

namespace op::python {
namespace {

using Exports = std::map<std::string_view, RawSymbol>;

// A stripped build has these too, since extensions link to them.
Exports exports_of(const ElfFile& file) {
  constexpr std::string_view kWanted[] = {"PyEval_EvalCode", "_PyEval_EvalFrameDefault",
                                          "_PyRuntime",      "Py_Version",
                                          "Py_NewRef",       "PyCMethod_New"};
  Exports exports;
  const Section* table = file.find_section(".dynsym");
  if (table == nullptr) return exports;
  const RawSymbols symbols(file, *table);
  for (size_t index = 0; index < symbols.size(); ++index) {
    const RawSymbol symbol = symbols[index];
    if (symbol.section != nullptr && std::ranges::count(kWanted, symbol.name) != 0) {
      exports[symbol.name] = symbol;
    }
  }
  return exports;
}

// 0 for anything before 3.9. Py_Version came with 3.11, and the other two with 3.10 and 3.9.
unsigned minor_version(const ElfFile& file, const Exports& exports) {
  if (const auto found = exports.find("Py_Version"); found != exports.end()) {
    const std::string bytes = file.read(found->second.address, sizeof(uint32_t));
    return ByteReader(bytes).u32() >> 16 & 0xff;
  }
  return exports.contains("Py_NewRef") ? 10 : exports.contains("PyCMethod_New") ? 9 : 0;
}

// On x86, GCC moves the rarely run part of a function elsewhere, and stripping takes its name. It
// is where most of the conditional jumps that leave the function go.
std::optional<AddressRange> cold_part_of(const AddressRange& loop, const ElfFile& file,
                                         UnwindTable* table) {
  constexpr uint64_t kMostBytes = 1 << 20;
  constexpr size_t kJumpBytes = 6;
  constexpr ptrdiff_t kFewestJumps = 8;
  if (file.machine() != EM_X86_64 || table == nullptr) return std::nullopt;
  const std::string code = file.read(loop.start, std::min(loop.size(), kMostBytes));
  std::vector<LinkAddress> targets;
  for (size_t at = 0; at + kJumpBytes <= code.size(); ++at) {
    if (code[at] != '\x0f' || (code[at + 1] & 0xf0) != 0x80) continue;
    const int64_t distance = ByteReader(std::string_view(code).substr(at + 2)).read<int32_t>();
    const LinkAddress target = loop.start + at + kJumpBytes + static_cast<uint64_t>(distance);
    if (!loop.contains(target) && file.code_section_at(target) != nullptr)
      targets.push_back(target);
  }
  if (targets.empty()) return std::nullopt;
  std::ranges::sort(targets);
  const std::optional<FileOffset> middle = file.segments().offset_of(targets[targets.size() / 2]);
  const std::optional<AddressRange> part = middle ? table->function_at(*middle) : std::nullopt;
  const auto is_inside = [&](LinkAddress target) { return part->contains(target); };
  return part && std::ranges::count_if(targets, is_inside) >= kFewestJumps ? part : std::nullopt;
}

}  // namespace

bool is_named_like_python(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.find("python") != name.npos && name.find(".cpython-") == name.npos;
}

std::optional<Build> examine_build(Binary& binary) {
  const ElfFile* file = binary.elf();
  if (file == nullptr) return std::nullopt;
  const Exports exports = exports_of(*file);
  if (!exports.contains("PyEval_EvalCode")) return std::nullopt;
  const unsigned minor = minor_version(*file, exports);
  const auto runtime = exports.find("_PyRuntime");
  const auto loop = exports.find("_PyEval_EvalFrameDefault");
  if (minor == 0 || runtime == exports.end() || loop == exports.end()) {
    return Build{.refusal = "it is older than Python 3.9"};
  }
  if (!file->is_64_bit() || (file->machine() != EM_X86_64 && file->machine() != EM_AARCH64)) {
    return Build{.refusal = "it is built for neither x86-64 nor AArch64"};
  }
  const std::string published = file->read(runtime->second.address, kPublishedBytes);
  if (is_free_threaded(published)) return Build{.refusal = "it is a free-threaded build"};
  std::optional<Layout> layout = known_layout(minor);
  if (!layout) layout = published_layout(minor, published);
  if (!layout) {
    return Build{.refusal = fmt::format("it is Python 3.{}, and 3.9 to 3.14 are known", minor)};
  }
  Build build{.layout = *layout,
              .runtime = runtime->second.address,
              .segments = file->segments(),
              .loop = {{loop->second.address, loop->second.address + loop->second.size}}};
  if (const auto cold = cold_part_of(build.loop[0], *file, binary.unwind_table())) {
    build.loop.push_back(*cold);
  }
  return build;
}

}  // namespace op::python
