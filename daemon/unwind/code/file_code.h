#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>

#include "daemon/unwind/code/code_image.h"
#include "libop/elf/symbols/symbol_table.h"

namespace op {

// The code of a binary. Its symbols are read when they are first needed.
class FileCode final : public CodeImage {
 public:
  // `file` must outlive it. Symbol tables of more than `limit` bytes are left out.
  FileCode(const ElfFile& file, Architecture architecture, uint64_t limit)
      : CodeImage(architecture), file_(file), limit_(limit) {}

  std::string_view bytes_at(LinkAddress address) override;
  std::optional<AddressRange> piece_at(LinkAddress address) override;
  bool has_entry(const AddressRange& piece) override;
  std::optional<std::string> import_at(LinkAddress address) override;

  SymbolTable& symbols();

 private:
  const ElfFile& file_;
  uint64_t limit_;
  std::optional<SymbolTable> symbols_;
  absl::flat_hash_map<LinkAddress, std::string> blocks_;  // by start
  LinkAddress last_start_;
  std::string_view last_block_;
};

}  // namespace op
