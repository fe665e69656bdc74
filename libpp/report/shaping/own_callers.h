#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "libpp/report/shaping/runtime_code.h"
#include "libpp/symbolize/symbolizer.h"

namespace op {

// Finds where a stack leaves the program's own code for the runtime's, since `futex_wait` or
// `malloc` tells nobody what to change.
class OwnCallers {
 public:
  // The functions that `kept` names, as -i does, count as the program's own.
  OwnCallers(const Profile& profile, Symbolizer& symbolizer, std::vector<std::string> kept = {});

  // The stack without the runtime's frames at its end. One that has no other loses only the
  // kernel's.
  StackId own_end(StackId stack);
  // The runtime's frames at its end, innermost first.
  std::vector<FrameId> runtime_end(StackId stack);

  // The index in the frame's inline chain of the last level that is the program's own.
  std::optional<size_t> own_level(FrameId frame);
  // The program's own functions on a stack, inlined ones too, innermost first; else own_end()'s.
  std::vector<InlineFrame> own_path(StackId stack);
  // The outermost of them that was not inlined; null if there is none.
  const Function* own_entry(StackId stack);

  Symbolizer& symbolizer() const { return symbolizer_; }

 private:
  std::optional<StackId> script_behind_nameless(StackId stack);
  Ownership ownership(const Function& function);
  bool is_own(const InlineFrame& level);
  bool is_own(FrameId frame);

  const Profile& profile_;
  Symbolizer& symbolizer_;
  std::vector<std::string> kept_;
  absl::flat_hash_map<const Function*, Ownership> ownerships_;
  absl::flat_hash_map<StackId, StackId> own_ends_;
};

}  // namespace op
