#pragma once

#include <optional>

#include "daemon/unwind/unwind_rule.h"
#include "libop/base/addresses.h"

namespace op {

// A frame's place in its binary. A return address is given as it is, not minus one.
struct CodePlace {
  FileOffset offset;
  bool is_return_address = false;
};

// What the chain of frame pointers says of a frame's callers.
struct FrameLink {
  enum class Kind : uint8_t {
    lost,          // nothing
    own,           // the frame pointer is this frame's, and leads to its caller
    skips_caller,  // it is still the caller's, and leads to the caller's caller
  };
  Kind kind = Kind::lost;
  bool changes_stack = false;
};

// What a language's runtime knows of the frames of one binary, for one thread at a time. The first
// two give nothing for code that is not the runtime's.
class RuntimeRules {
 public:
  virtual ~RuntimeRules() = default;

  // Takes precedence over CFI.
  virtual std::optional<UnwindRule> rule_at(CodePlace /*place*/) { return std::nullopt; }
  virtual std::optional<FrameLink> link_at(CodePlace /*place*/) { return std::nullopt; }
  // For code without CFI, in place of working a rule out from its instructions.
  virtual std::optional<UnwindRule> rule_without_cfi(CodePlace /*place*/) { return std::nullopt; }

  // The return address that the chain skips, if the code proves which it is. `inner` is the frame
  // that `place` called, and `outer` the next return address of the chain.
  virtual std::optional<FileOffset> skipped_caller(std::optional<CodePlace> /*inner*/,
                                                   CodePlace /*place*/, FileOffset /*outer*/) {
    return std::nullopt;
  }
};

}  // namespace op
