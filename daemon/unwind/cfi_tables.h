#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "daemon/unwind/cfi_reader.h"
#include "daemon/unwind/unwind_table.h"

namespace op {

// All the call frame information of one binary: .eh_frame, .debug_frame, and then those of its
// debug file. Each is opened when an address is in none of the earlier ones.
class CfiTables {
 public:
  // `file` and `general_rules` must outlive it.
  CfiTables(const ElfFile& file, Architecture architecture, GeneralRules& general_rules,
            DebugFileFinder find_debug_file);

  std::optional<UnwindRule> rule_at(LinkAddress address);
  std::optional<AddressRange> function_at(LinkAddress address);

 private:
  struct Table {
    CfiReader reader;
    uint64_t shift;  // from its addresses to the binary's
  };

  // Null after the last.
  Table* table(size_t index);
  void add(FrameEntries entries, uint64_t shift);
  void add_debug_file();

  const ElfFile& file_;
  Architecture architecture_;
  GeneralRules& general_rules_;
  DebugFileFinder find_debug_file_;
  std::unique_ptr<ElfFile> debug_file_;
  std::deque<Table> tables_;
};

}  // namespace op
