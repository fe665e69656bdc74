#include "libop/elf/identity.h"

#include <elf.h>

#include "libop/base/checksum.h"
#include "libop/elf/section_contents.h"
#include "libop/elf/symbols/raw_symbols.h"

namespace op {
namespace {

// GNU ld leaves the symbol table out of a build ID, so without DWARF two builds that differ only in
// their names share one. The high half counts the functions; 0 where there is nothing to hash.
uint64_t names_hash(const ElfFile& file) {
  constexpr uint64_t kMaxBytes = 1 << 20;
  const Section* table = file.find_section(".symtab");
  if (table == nullptr || find_debug_section(file, "info") != nullptr) return 0;
  const RawSymbols symbols(file, *table, kMaxBytes);
  uint64_t count = 0;
  uint32_t sum = 0;
  for (size_t index = 0; index < symbols.size(); ++index) {
    const RawSymbol symbol = symbols[index];
    if (symbol.type != STT_FUNC || symbol.section == nullptr) continue;
    ++count;
    sum += static_cast<uint32_t>(checksum(symbol.name, symbol.address - symbol.section->address));
  }
  return count << 32 | sum;
}

}  // namespace

FileIdentity identify(const ElfFile& file) {
  if (file.build_id().empty()) return {.size = file.size(), .content_hash = content_hash(file)};
  return {.build_id = file.build_id(), .content_hash = names_hash(file)};
}

bool matches(const ElfFile& file, const FileIdentity& identity) {
  if (identity.build_id.empty()) {
    return file.size() == identity.size && content_hash(file) == identity.content_hash;
  }
  // Old recordings of perf pad every build ID to 20 bytes.
  const std::string& id = file.build_id();
  if (id.empty() || !identity.build_id.starts_with(id) ||
      identity.build_id.find_first_not_of('\0', id.size()) != std::string::npos) {
    return false;
  }
  if (identity.content_hash == 0) return true;
  // Another number of functions means that one of the two was stripped.
  const uint64_t names = names_hash(file);
  return names == identity.content_hash || names >> 32 != identity.content_hash >> 32;
}

uint64_t content_hash(const ElfFile& file) {
  constexpr uint64_t kPieceBytes = 16 << 10;
  constexpr uint64_t kPieces = 256;
  const uint64_t size = file.size();
  const uint64_t stride = std::max(kPieceBytes, size / kPieces);
  uint64_t hash = size;
  for (uint64_t offset = 0; offset < size; offset += stride) {
    hash = checksum(file.read(FileOffset(offset), kPieceBytes), hash);
  }
  // The section table is at the end, and moves with almost any change.
  return checksum(file.read(FileOffset(size - std::min(size, kPieceBytes)), kPieceBytes), hash);
}

}  // namespace op
