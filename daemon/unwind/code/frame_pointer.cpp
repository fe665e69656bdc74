#include "daemon/unwind/code/frame_pointer.h"

#include <absl/container/flat_hash_map.h>

#include <utility>
#include <vector>

#include "daemon/unwind/code/symbolic_state.h"

namespace op {
namespace {

constexpr size_t kMostFrameSteps = 1 << 16;

// Follows every path through one function, as far as each keeps within it.
class FrameSurvey {
 public:
  FrameSurvey(CodeImage& code, const AddressRange& function, LinkAddress inside)
      : code_(code), abi_(abi_of(code.architecture())), function_(function), inside_(inside) {}

  std::optional<int32_t> run() {
    follow_all({function_.start, SymbolicState()});
    // What no branch leads to is a case of a switch, which starts with the frame that the jump had.
    if (!is_reached_ && at_switch_) {
      for (LinkAddress at = function_.start; at <= inside_ && !is_reached_ && !is_unsteady_;) {
        if (!depths_.contains(at) && code_.instruction_at(at).flow != Flow::padding) {
          follow_all({at, *at_switch_});
        }
        at = at + code_.instruction_at(at).size;
      }
    }
    return is_unsteady_ ? std::nullopt : distance_;
  }

 private:
  struct Path {
    LinkAddress address;
    SymbolicState state;
    bool is_after_call = false;
  };

  std::optional<int32_t> distance_in(const SymbolicState& state) const {
    const Symbolic frame = state[abi_.frame_pointer];
    const Symbolic top = state[abi_.stack_pointer];
    const int64_t bytes = int64_t{frame.offset} - top.offset;
    if (frame.symbol != abi_.stack_pointer || top.symbol != frame.symbol || bytes < 0 ||
        !std::in_range<int32_t>(bytes)) {
      return std::nullopt;
    }
    return static_cast<int32_t>(bytes);
  }

  void follow_all(Path first) {
    pending_ = {std::move(first)};
    // A call may not return, so what follows it is believed only if nothing else leads there.
    while (!is_unsteady_ && !(pending_.empty() && after_calls_.empty())) {
      std::vector<Path>& paths = pending_.empty() ? after_calls_ : pending_;
      Path path = std::move(paths.back());
      paths.pop_back();
      while (step(path)) {
      }
    }
  }

  bool step(Path& path) {
    if (!function_.contains(path.address)) return false;
    const Symbolic top = path.state[abi_.stack_pointer];
    const auto [earlier, is_new] = depths_.try_emplace(path.address, top);
    is_unsteady_ |= top.symbol != abi_.stack_pointer || depths_.size() > kMostFrameSteps ||
                    (!is_new && !path.is_after_call && earlier->second != top);
    if (!is_new || is_unsteady_) return false;

    const Instruction instruction = code_.instruction_at(path.address);
    if (inside_ - path.address < instruction.size) {
      is_reached_ = true;
      distance_ = distance_in(path.state);
    }
    path.state.apply(instruction, words_);
    const LinkAddress target = target_of(instruction, path.address);
    path.address = path.address + instruction.size;
    if (instruction.flow != Flow::padding) path.is_after_call = instruction.is_call();
    if (instruction.flow == Flow::branch || instruction.flow == Flow::jump) {
      pending_.push_back({target, path.state});
    } else if (instruction.flow == Flow::indirect_jump && distance_in(path.state)) {
      at_switch_ = path.state;
    } else if (instruction.is_call()) {
      path.state.return_from_call(abi_);
      after_calls_.push_back(std::move(path));
      return false;
    }
    return instruction.falls_through();
  }

  CodeImage& code_;
  const Abi abi_;
  const AddressRange function_;
  const LinkAddress inside_;
  MemoryWords words_;
  std::vector<Path> pending_;
  std::vector<Path> after_calls_;
  absl::flat_hash_map<LinkAddress, Symbolic> depths_;  // the stack pointer at each instruction
  std::optional<SymbolicState> at_switch_;
  std::optional<int32_t> distance_;
  bool is_reached_ = false;
  bool is_unsteady_ = false;
};

}  // namespace

std::optional<int32_t> find_frame_pointer_distance(CodeImage& code, const AddressRange& function,
                                                   LinkAddress inside) {
  return FrameSurvey(code, function, inside).run();
}

}  // namespace op
