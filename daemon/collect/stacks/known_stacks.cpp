#include "daemon/collect/stacks/known_stacks.h"

#include <algorithm>

namespace op {

void WalkEvidence::start(const Abi& abi, const Registers& registers) {
  abi_ = abi;
  state_ = registers.has(abi.stack_pointer) ? State::walking : State::insufficient;
  words_.clear();
  frame_pointer_slot_ = 0;
  first_frame_pointer_.reset();
}

void WalkEvidence::note(const StackWalker& walker, const UnwindRule& rule) {
  if (state_ != State::walking) return;
  if (rule.kind == UnwindRule::Kind::outermost) {
    state_ = State::whole;
    return;
  }
  const bool is_by_frame_pointer = rule.cfa_register == abi_.frame_pointer;
  if (rule.kind != UnwindRule::Kind::offsets || rule.return_address_slot == 0 ||
      (!is_by_frame_pointer && rule.cfa_register != abi_.stack_pointer)) {
    state_ = State::insufficient;
    return;
  }
  const uint64_t base = walker.registers().values[rule.cfa_register];
  if (is_by_frame_pointer && frame_pointer_slot_ == 0) first_frame_pointer_ = base;
  if (is_by_frame_pointer && frame_pointer_slot_ != 0)
    note_word(walker.stack(), frame_pointer_slot_);
  const auto slot = [&](int16_t offset) {
    return base + static_cast<uint64_t>(int64_t{rule.frame.cfa_offset} + offset);
  };
  note_word(walker.stack(), slot(rule.return_address_slot));
  if (rule.frame_pointer_slot != 0) frame_pointer_slot_ = slot(rule.frame_pointer_slot);
}

void WalkEvidence::note_word(const StackCopy& stack, uint64_t address) {
  uint64_t value = 0;
  if (!stack.read(address, abi_.word_bytes, value)) state_ = State::insufficient;
  words_.push_back({address, value});
}

bool WalkEvidence::holds_for(const Registers& registers, std::string_view stack) const {
  if (first_frame_pointer_ && *first_frame_pointer_ != registers.values[abi_.frame_pointer]) {
    return false;
  }
  const StackCopy copy{registers.values[abi_.stack_pointer], stack};
  return std::ranges::all_of(words_, [&](const Word& word) {
    uint64_t value = 0;
    return copy.read(word.address, abi_.word_bytes, value) && value == word.value;
  });
}

const LastingStack* KnownStacks::find(const Sample& sample, Architecture machine,
                                      uint64_t thread_stamp) {
  const Abi abi = abi_of(machine);
  const Registers registers =
      Registers::from_perf(machine, sample.register_mask, sample.registers.bytes());
  start_ = {thread_stamp, sample.address.value, registers.values[abi.stack_pointer]};
  if (const auto found = known_.find(start_); found != known_.end()) {
    std::vector<Known>& all = found->second;
    const auto same = std::ranges::find_if(
        all, [&](const Known& known) { return known.evidence.holds_for(registers, sample.stack); });
    if (same != all.end()) {
      if (same == all.begin()) return &same->stack;
      std::iter_swap(same, same - 1);
      return &same[-1].stack;
    }
  }
  evidence_.start(abi, registers);
  return nullptr;
}

void KnownStacks::add(const LastingStack& stack) {
  constexpr size_t kMostFromOneStart = 8;
  constexpr size_t kMostKnownFrames = 1 << 18;
  // Most stacks of a large program come only once.
  if (!evidence_.is_whole() || stack.is_new || stack.touches_anonymous) return;
  if (frames_ > kMostKnownFrames) clear();
  std::vector<Known>& all = known_[start_];
  if (all.size() < kMostFromOneStart) all.emplace_back();
  frames_ = frames_ + stack.depth - all.back().stack.depth;
  all.back().evidence = evidence_;
  all.back().stack = stack;
}

void KnownStacks::clear() {
  known_.clear();
  frames_ = 0;
}

}  // namespace op
