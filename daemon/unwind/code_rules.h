#pragma once

#include <optional>
#include <string_view>

#include "daemon/unwind/general_rule.h"

// Rules for code that has no CFI, from the few bytes around an address.
namespace op {

struct CodeAround {
  Architecture architecture;
  std::string_view before;  // ends at the address
  std::string_view after;   // starts at it
  bool is_return_address = false;
};

// If this is the code that a signal handler returns to, the rule that reads the kernel's frame.
std::optional<GeneralRule> signal_return_rule(const CodeAround& code);

// Whether this is where makecontext has a coroutine's first function return to.
bool is_coroutine_exit(const CodeAround& code);

// `before` starts with the section. lld and AArch64's linkers write no CFI for it.
UnwindRule plt_rule(const CodeAround& code);

// For code that is only in a process's memory, which it follows for a few instructions. Generated
// code is taken to keep a frame pointer, unless it is seen to leave that alone as a trampoline
// does.
UnwindRule rule_from_memory(const CodeAround& code, bool is_generated);

}  // namespace op
