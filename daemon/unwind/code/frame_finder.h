#pragma once

#include <optional>

#include "daemon/unwind/code/callees.h"
#include "daemon/unwind/code/function_starts.h"
#include "daemon/unwind/general_rule.h"

namespace op {

// Works a frame out from the instructions alone. It follows them on to a return and sees what they
// take off the stack; failing that, it follows them from the function's entry and sees what they
// put on. When in doubt it gives nothing.
class FrameFinder {
 public:
  // The arguments must outlive it.
  FrameFinder(CodeImage& code, GeneralRules& general_rules);

  std::optional<UnwindRule> rule_at(LinkAddress address, bool is_return_address);

  // Looks no further than a few instructions ahead.
  std::optional<UnwindRule> rule_near_return(LinkAddress address, bool is_return_address);
  // For an innermost frame that can return without another call. It needs no symbols.
  std::optional<UnwindRule> rule_without_calls(LinkAddress address);

 private:
  std::optional<UnwindRule> search_for_return(LinkAddress address, bool is_return_address,
                                              Callees* callees, unsigned steps);
  std::optional<UnwindRule> search_from_entry(LinkAddress address, bool is_return_address);
  std::optional<LinkAddress> start_of_block(LinkAddress entry, LinkAddress address);

  CodeImage& code_;
  Abi abi_;
  GeneralRules& general_rules_;
  Callees callees_;
  FunctionStarts starts_;
};

}  // namespace op
