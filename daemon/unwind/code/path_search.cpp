#include "daemon/unwind/code/path_search.h"

#include <algorithm>

namespace op {

std::optional<LinkAddress> call_before(CodeImage& code, LinkAddress address) {
  const bool is_arm = code.architecture() == Architecture::aarch64;
  for (const unsigned size : {5, 6, 2, 3, 4, 7}) {
    if (is_arm && size != 4) continue;
    const Instruction call = code.instruction_at(address - size);
    if (call.size == size && call.is_call()) {
      return address - size;
    }
  }
  return std::nullopt;
}

PathSearch::PathSearch(CodeImage& code, Callees* callees, unsigned steps)
    : code_(code), callees_(callees), abi_(abi_of(code.architecture())), steps_left_(steps) {}

void PathSearch::add_after_call(Path path) {
  if (const std::optional<LinkAddress> call = call_before(code_, path.address)) {
    path.address = *call;
    at_calls_.push_back(std::move(path));
  }
}

void PathSearch::wind_down(unsigned steps) {
  steps_left_ = std::min(steps_left_, steps);
  is_winding_down_ = true;
}

bool PathSearch::advance() {
  if (path_) execute();
  while (steps_left_ > 0 && (path_ || take_pending())) {
    const Visit visit{path_->state[abi_.stack_pointer], path_->calls};
    const auto [found, is_new] = visits_.try_emplace(path_->address, visit);
    if (is_new) {
      --steps_left_;
      instruction_ = code_.instruction_at(path_->address);
      return true;
    }
    const Visit& earlier = found->second;
    has_unsteady_stack_ |=
        earlier.calls == visit.calls && earlier.stack_pointer != visit.stack_pointer;
    path_.reset();
  }
  path_.reset();
  return false;
}

bool PathSearch::take_pending() {
  if (pending_.empty() && callees_ != nullptr && !is_winding_down_) {
    for (Path& path : at_calls_) {
      if (pass_call(path, code_.instruction_at(path.address))) pending_.push_back(std::move(path));
    }
    at_calls_.clear();
  }
  if (pending_.empty()) return false;
  path_ = std::move(pending_.front());
  pending_.pop_front();
  return true;
}

bool PathSearch::pass_call(Path& path, const Instruction& call) {
  const LinkAddress address = path.address;
  path.address = address + call.size;
  if (!callees_->may_return(address) || code_.ends_piece(path.address)) return false;
  passed_calls_.push_back({path.state[abi_.stack_pointer], address, path.last_call});
  path.last_call = passed_calls_.size() - 1;
  ++path.calls;
  path.has_popped = false;
  path.state.return_from_call(abi_);
  return true;
}

void PathSearch::execute() {
  Path& path = *path_;
  const Symbolic old_stack_pointer = path.state[abi_.stack_pointer];
  bool restores = false;
  for (const Effect& effect : instruction_.effects()) {
    // Only the next function would save a link register that a call has spent.
    if (effect.kind == Effect::Kind::store &&
        path.state[effect.reg].symbol == Symbolic::kSpentLink) {
      return path_.reset();
    }
    restores |= effect.kind == Effect::Kind::load && effect.base == abi_.stack_pointer &&
                effect.reg < Registers::kCount && (abi_.callee_saved >> effect.reg & 1) != 0;
  }
  path.state.apply(instruction_, words_);
  if (path.state[abi_.stack_pointer] != old_stack_pointer) path.has_popped = restores;

  const LinkAddress target = target_of(instruction_, path.address);
  switch (instruction_.flow) {
    case Flow::call:
    case Flow::indirect_call:
      at_calls_.push_back(std::move(path));
      return path_.reset();
    case Flow::branch:
      path.has_popped = false;
      pending_.push_back(path);
      pending_.back().address = target;
      [[fallthrough]];
    case Flow::next:
    case Flow::system_call:
      path.address = path.address + instruction_.size;
      return;
    case Flow::padding:  // a linker may have put it in place of a call
      path.address = path.address + instruction_.size;
      if (callees_ != nullptr && code_.ends_piece(path.address)) path_.reset();
      return;
    case Flow::jump:
      path.address = target;
      return;
    default:
      return path_.reset();
  }
}

bool PathSearch::calls_are_aligned(Symbolic cfa) const {
  constexpr int kAlignment = 16;
  for (auto index = path_->last_call; index; index = passed_calls_[*index].earlier) {
    const PassedCall& call = passed_calls_[*index];
    // gcc saves itself the trouble for a function of the same file that has no need of it.
    if (call.stack_pointer.symbol == cfa.symbol &&
        (int64_t{cfa.offset} - call.stack_pointer.offset) % kAlignment != 0 &&
        !callees_->is_self_contained(call.address)) {
      return false;
    }
  }
  return true;
}

bool PathSearch::calls_surely_return() const {
  for (auto index = path_->last_call; index; index = passed_calls_[*index].earlier) {
    if (!callees_->is_self_contained(passed_calls_[*index].address)) return false;
  }
  return true;
}

}  // namespace op
