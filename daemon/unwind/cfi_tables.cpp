#include "daemon/unwind/cfi_tables.h"

#include <utility>

#include "libop/base/error.h"
#include "libop/elf/section_contents.h"
#include "libop/elf/symbols/symbol_index.h"

namespace op {

CfiTables::CfiTables(const ElfFile& file, Architecture architecture, GeneralRules& general_rules,
                     DebugFileFinder find_debug_file)
    : file_(file),
      architecture_(architecture),
      general_rules_(general_rules),
      find_debug_file_(std::move(find_debug_file)) {}

void CfiTables::add(FrameEntries entries, uint64_t shift) {
  tables_.push_back({CfiReader(std::move(entries), architecture_, general_rules_), shift});
}

void CfiTables::add_debug_file() {
  std::unique_ptr<ElfFile> found;
  try {
    found = std::exchange(find_debug_file_, nullptr)();
  } catch (const Error&) {  // out of descriptors, which must not end the recording
    return;
  }
  const Section* eh_frame = found ? found->find_section(".eh_frame") : nullptr;
  const bool has_eh_frame = eh_frame != nullptr && eh_frame->has_contents();
  if (!found || (!has_eh_frame && find_debug_section(*found, "frame") == nullptr)) return;
  debug_file_ = std::move(found);
  const uint64_t shift = debug_file_shift(file_, *debug_file_);
  add(FrameEntries::debug_frame(*debug_file_, kMaxUnwindTableBytes), shift);
  if (has_eh_frame) add(FrameEntries::eh_frame(*debug_file_, kMaxUnwindTableBytes), shift);
}

CfiTables::Table* CfiTables::table(size_t index) {
  if (index == tables_.size()) {
    if (index == 0) add(FrameEntries::eh_frame(file_, kMaxUnwindTableBytes), 0);
    if (index == 1) add(FrameEntries::debug_frame(file_, kMaxUnwindTableBytes), 0);
    if (index == 2 && find_debug_file_) add_debug_file();
  }
  return index < tables_.size() ? &tables_[index] : nullptr;
}

std::optional<UnwindRule> CfiTables::rule_at(LinkAddress address) {
  for (size_t index = 0; Table* next = table(index); ++index) {
    if (const auto rule = next->reader.rule_at(address - next->shift)) return rule;
  }
  return std::nullopt;
}

std::optional<AddressRange> CfiTables::function_at(LinkAddress address) {
  for (size_t index = 0; Table* next = table(index); ++index) {
    if (const auto range = next->reader.function_at(address - next->shift)) {
      return AddressRange{range->start + next->shift, range->end + next->shift};
    }
  }
  return std::nullopt;
}

}  // namespace op
