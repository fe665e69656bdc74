#pragma once

#include <set>
#include <vector>

#include "daemon/unwind/expression.h"

namespace op {

// Where the caller's value of one register is.
struct RegisterRule {
  uint8_t number = 0;
  bool in_memory = true;  // the expression gives its address, not the value itself
  Expression expression;

  auto operator<=>(const RegisterRule&) const = default;
};

// A whole row of CFI, for the few frames that an UnwindRule cannot describe: PLT stubs, signal
// frames, realigned stacks and hand-written assembly.
struct GeneralRule {
  Expression cfa;
  RegisterRule return_address;
  std::vector<RegisterRule> saved;
  uint32_t preserved = 0;        // a bit for each register that still holds the caller's value
  bool is_signal_frame = false;  // the caller was interrupted, and made no call
  // libgcc delivers an exception by writing the catching frame's registers over those that it saved
  // itself. For a while its return address is then one from further up the stack.
  bool delivers_exceptions = false;

  auto operator<=>(const GeneralRule&) const = default;
};

inline bool delivers_exceptions(const UnwindRule& rule) {
  return rule.kind == UnwindRule::Kind::general && rule.general->delivers_exceptions;
}

inline bool is_signal_frame(const UnwindRule& rule) {
  return rule.kind == UnwindRule::Kind::general && rule.general->is_signal_frame;
}

// Owns the general rules of one image, each of them once.
class GeneralRules {
 public:
  UnwindRule keep(GeneralRule general) {
    UnwindRule rule{.kind = UnwindRule::Kind::general};
    rule.general = &*rules_.insert(std::move(general)).first;
    return rule;
  }

 private:
  std::set<GeneralRule> rules_;
};

}  // namespace op
