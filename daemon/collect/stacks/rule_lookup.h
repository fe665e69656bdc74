#pragma once

#include "daemon/collect/processes/system_provider.h"
#include "daemon/unwind/registers.h"
#include "daemon/unwind/unwind_rule.h"

namespace op {

// Finds the rules for the frames of one process. It is slow, so callers keep what they get.
struct RuleLookup {
  SystemProvider& provider;
  int32_t pid;
  Architecture architecture;

  UnwindRule rule_at(const Mapping& mapping, RuntimeAddress address, bool is_return_address) const;
};

// Whether a frame with the rule `callee` can have returned to `address`. Only a rule that was
// inferred, or that of the exception runtime, needs to be asked about.
bool is_credible_caller(const UnwindRule& callee, const Mapping& mapping, RuntimeAddress address);

}  // namespace op
