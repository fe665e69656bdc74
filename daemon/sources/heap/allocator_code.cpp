#include "daemon/sources/heap/allocator_code.h"

#include <absl/container/flat_hash_set.h>
#include <elf.h>

#include <algorithm>

#include "libop/agent/heap/wire.h"
#include "libop/base/text.h"
#include "libop/elf/symbols/raw_symbols.h"

namespace op::heap {
namespace {

bool is_built_in_malloc(std::string_view name) {
  return name == "malloc" || name == "_rjem_malloc" || name == "je_malloc" || name == "mi_malloc" ||
         name == "mi_malloc_aligned" || name == "tc_malloc";
}

bool is_plumbing_name(std::string_view name) {
  // clang-format off
  static const absl::flat_hash_set<std::string_view> whole_names = {
      "malloc", "calloc", "realloc", "reallocarray", "memalign", "aligned_alloc", "posix_memalign",
      "strdup", "strndup", "mmap", "mmap64",
      "xmalloc", "xcalloc", "xrealloc", "xreallocarray", "xstrdup", "xstrndup", "xmemdup", "xzalloc",
      "g_malloc", "g_malloc0", "g_malloc_n", "g_malloc0_n", "g_realloc", "g_realloc_n"};
  // clang-format on
  // The standard allocators of C++ and Rust. Most are inlined unless the build is for debugging.
  static constexpr std::string_view kStarts[] = {"_Znw",
                                                 "_Zna",
                                                 "_ZNSt15__new_allocator",
                                                 "_ZN9__gnu_cxx13new_allocator",
                                                 "_ZNSt16allocator_traits",
                                                 "_ZN5alloc5alloc",
                                                 "_ZN5alloc7raw_vec",
                                                 "_ZN63_$LT$alloc..alloc..Global",
                                                 "_ZN3std3sys5alloc",
                                                 "_ZN3std3sys4unix5alloc"};
  static constexpr std::string_view kRustParts[] = {
      "__rust_alloc", "__rust_realloc", "__rdl_alloc",     "__rdl_realloc",
      "__rg_alloc",   "__rg_realloc",   "_5alloc7raw_vec", "_5alloc5alloc"};
  if (name.starts_with("_Z")) {
    return std::ranges::any_of(kStarts, [&](auto start) { return name.starts_with(start); });
  }
  if (name.starts_with("_R") || name.starts_with("__r")) {
    // A path comes first in a Rust name, and the types of its instance after it.
    const std::string_view path = name.substr(0, 48);
    return std::ranges::any_of(kRustParts, [&](auto part) { return path.find(part) != path.npos; });
  }
  return whole_names.contains(name);
}

}  // namespace

const AllocatorCode::Functions& AllocatorCode::functions_of(const std::shared_ptr<Binary>& binary) {
  const auto [found, is_new] = functions_.try_emplace(binary);
  Functions& functions = found->second;
  const ElfFile* file = is_new ? binary->elf() : nullptr;
  if (file == nullptr) return functions;
  const Section* table = file->find_section(".symtab");
  if (table == nullptr) table = file->find_section(".dynsym");
  if (table == nullptr) return functions;
  const RawSymbols symbols(*file, *table);
  for (size_t index = 0; index < symbols.size(); ++index) {
    const RawSymbol symbol = symbols[index];
    if (symbol.type != STT_FUNC || symbol.section == nullptr) continue;
    if (is_built_in_malloc(symbol.name)) functions.built_in_malloc = symbol.name;
    if (is_plumbing_name(symbol.name)) {
      functions.plumbing.push_back({symbol.address, symbol.address + symbol.size});
    }
  }
  return functions;
}

bool AllocatorCode::is_plumbing(const ReadyFrame& frame) {
  if (base_name(frame.binary->path()) == kShimName) return true;
  const ElfFile* file = frame.binary->elf();
  if (file == nullptr) return false;
  const std::optional<LinkAddress> address =
      file->segments().address_of(FileOffset(frame.place - (frame.is_return_address ? 1 : 0)));
  return address &&
         std::ranges::any_of(functions_of(frame.binary).plumbing,
                             [&](AddressRange range) { return range.contains(*address); });
}

const std::string& AllocatorCode::built_in_malloc(const std::shared_ptr<Binary>& binary) {
  return functions_of(binary).built_in_malloc;
}

}  // namespace op::heap
