#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <optional>
#include <vector>

#include "daemon/unwind/code/callees.h"
#include "daemon/unwind/code/symbolic_state.h"

namespace op {

// Follows every path from one instruction, and comes to each instruction once. Passing a call is
// the one step that can lead astray, so the paths that pass the fewest come first.
class PathSearch {
 public:
  struct Path {
    LinkAddress address;
    SymbolicState state;
    unsigned calls = 0;
    std::optional<size_t> last_call;  // among the search's
    bool has_popped = false;          // it has just restored a caller's register
  };

  // With null `callees` no path passes a call.
  PathSearch(CodeImage& code, Callees* callees, unsigned steps);

  void add(const Path& path) { pending_.push_front(path); }
  // Adds the path that goes on from the call that ends at its address, if there is one.
  void add_after_call(Path path);

  // Moves to an instruction that is new. False if none is left, or no step.
  bool advance();
  const Path& path() const { return *path_; }
  const Instruction& instruction() const { return instruction_; }

  // From now on it takes no more than `steps`, and passes no more calls.
  void wind_down(unsigned steps);
  // Whether two paths came to one instruction with different depths of stack, as in a loop that
  // pushes. The stack pointer then tells nothing.
  bool has_unsteady_stack() const { return has_unsteady_stack_; }

  // x86 code aligns the stack for a call, so a path that says otherwise has left its function.
  bool calls_are_aligned(Symbolic cfa) const;
  bool calls_surely_return() const;

  MemoryWords& words() { return words_; }

 private:
  struct Visit {
    Symbolic stack_pointer;
    unsigned calls;
  };
  struct PassedCall {
    Symbolic stack_pointer;
    LinkAddress address;
    std::optional<size_t> earlier;
  };

  bool take_pending();
  void execute();
  bool pass_call(Path& path, const Instruction& call);

  CodeImage& code_;
  Callees* callees_;
  Abi abi_;
  unsigned steps_left_;
  bool is_winding_down_ = false;
  MemoryWords words_;
  std::optional<Path> path_;
  Instruction instruction_;
  std::deque<Path> pending_;
  std::deque<Path> at_calls_;
  std::vector<PassedCall> passed_calls_;
  absl::flat_hash_map<LinkAddress, Visit> visits_;
  bool has_unsteady_stack_ = false;
};

// Where the call that returns to `address` starts. On x86 several may fit; a direct one wins.
std::optional<LinkAddress> call_before(CodeImage& code, LinkAddress address);

}  // namespace op
