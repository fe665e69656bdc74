#include "daemon/collect/stacks/rule_lookup.h"

#include <algorithm>

#include "daemon/unwind/code_rules.h"
#include "daemon/unwind/unwind_table.h"

namespace op {

UnwindRule RuleLookup::rule_at(const Mapping& mapping, RuntimeAddress address,
                               bool is_return_address) const {
  const bool is_generated = mapping.binary->traits().is_generated;
  if (UnwindTable* table = is_generated ? nullptr : mapping.binary->unwind_table()) {
    return table->rule_at(mapping.offset_of(address), is_return_address);
  }
  // Besides JIT code, this is how the vdso of a 32-bit program is read.
  constexpr uint64_t kAroundBytes = 128;
  const uint64_t back = std::min(kAroundBytes, address - mapping.start);
  const std::string bytes =
      provider.read_code(pid, address - back, back + std::min(kAroundBytes, mapping.end - address));
  if (bytes.size() <= back) return is_generated ? kFramePointerRule : kMissingRule;
  const std::string_view code = bytes;
  return rule_from_memory(
      {architecture, code.substr(0, back), code.substr(back), is_return_address}, is_generated);
}

bool is_credible_caller(const UnwindRule& callee, const Mapping& mapping, RuntimeAddress address) {
  UnwindTable* table = mapping.binary->unwind_table();
  if (table == nullptr) return true;
  const FileOffset offset = mapping.offset_of(address);
  return delivers_exceptions(callee) ? table->may_call_exception_runtime(offset)
                                     : table->can_return_to(offset);
}

}  // namespace op
