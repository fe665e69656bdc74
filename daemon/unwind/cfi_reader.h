#pragma once

#include <optional>

#include "daemon/unwind/general_rule.h"
#include "libop/elf/frame_entries.h"

namespace op {

// Tables larger than this are not read, since a recorder opens whatever any user runs.
inline constexpr uint64_t kMaxUnwindTableBytes = 128 << 20;

// Turns the rows of one table of call frame information into rules.
class CfiReader {
 public:
  // `general_rules` must outlive it.
  CfiReader(FrameEntries entries, Architecture architecture, GeneralRules& general_rules)
      : entries_(std::move(entries)), abi_(abi_of(architecture)), general_rules_(general_rules) {}

  // Nothing if no sound entry covers the address.
  std::optional<UnwindRule> rule_at(LinkAddress address);

  std::optional<AddressRange> function_at(LinkAddress address);

 private:
  FrameEntries entries_;
  Abi abi_;
  GeneralRules& general_rules_;
};

}  // namespace op
