#include "daemon/unwind/stack_walker.h"

#include "daemon/unwind/general_rule.h"

namespace op {
namespace {

// An address this far past the copy may still be on the stack; any further and it is garbage.
constexpr uint64_t kPlausibleStackBytes = 64 << 20;

uint64_t offset_from(uint64_t address, int32_t offset) {
  return address + static_cast<uint64_t>(int64_t{offset});
}

}  // namespace

StackWalker::StackWalker(Architecture architecture, const Registers& registers,
                         std::string_view stack)
    : abi_(abi_of(architecture)),
      registers_(registers),
      stack_{registers.values[abi_.stack_pointer], stack},
      floor_(stack_.start) {}

bool StackWalker::stop(StackEnd end) {
  end_ = end;
  return false;
}

bool StackWalker::stop_at_unreadable(uint64_t address) {
  // The kernel copies nothing if the stack pointer is not in mapped memory.
  const bool is_on_stack = !stack_.bytes.empty() && address - stack_.start < kPlausibleStackBytes;
  return stop(is_on_stack ? StackEnd::copy_too_short : StackEnd::bad_frame);
}

bool StackWalker::step(const UnwindRule& rule) {
  if (rule.kind == UnwindRule::Kind::offsets) [[likely]] {
    return step_by_offsets(rule);
  }
  switch (rule.kind) {
    case UnwindRule::Kind::after_clone:
      // Register 0 has the system call's result on every architecture.
      return registers_.has(0) && registers_.values[0] == 0 ? stop(StackEnd::complete)
                                                            : step_by_offsets(rule);
    case UnwindRule::Kind::general:
      return step_by_general_rule(*rule.general);
    case UnwindRule::Kind::frame_pointer:
      return step_by_frame_pointer();
    case UnwindRule::Kind::outermost:
      return stop(StackEnd::complete);
    default:
      return stop(StackEnd::no_unwind_info);
  }
}

void StackWalker::restore(unsigned number, uint64_t slot) {
  uint64_t value = 0;
  if (stack_.read(slot, abi_.word_bytes, value)) {
    registers_.set(number, value);
  } else if (slot >= stack_.start) {
    registers_.forget(number);
  }
  // Else it is below the stack pointer: an epilogue has popped it, which compilers do not record.
}

bool StackWalker::return_to(uint64_t address, uint64_t stack_pointer) {
  address &= abi_.address_mask;
  if (address == 0) {
    // Go and musl end a thread's stack with zeros, where glibc has a rule for it.
    const bool is_marked_end =
        registers_.has(abi_.frame_pointer) && registers_.values[abi_.frame_pointer] == 0;
    return stop(is_marked_end ? StackEnd::complete : StackEnd::bad_frame);
  }
  registers_.pc = address;
  if (!abi_.has_link_register) registers_.set(abi_.return_address, address);
  registers_.set(abi_.stack_pointer, stack_pointer);
  floor_ = stack_pointer;
  at_return_address_ = true;
  guessed_ = false;
  return true;
}

bool StackWalker::step_by_offsets(const UnwindRule& rule) {
  uint64_t cfa = 0;
  if (registers_.has(rule.cfa_register)) [[likely]] {
    cfa = offset_from(registers_.values[rule.cfa_register], rule.frame.cfa_offset);
  } else if (abi_.has_link_register && guessed_ && rule.frame_pointer_slot != 0) {
    // On AArch64 a frame pointer does not tell the stack pointer, but it points to its own slot.
    cfa = offset_from(registers_.values[abi_.frame_pointer], -rule.frame_pointer_slot);
  } else {
    return stop(StackEnd::no_unwind_info);
  }

  uint64_t address = registers_.values[abi_.return_address];
  if (rule.return_address_slot != 0) [[likely]] {
    if (cfa <= floor_) return stop(StackEnd::bad_frame);
    const uint64_t slot = offset_from(cfa, rule.return_address_slot);
    if (!stack_.read(slot, abi_.word_bytes, address)) return stop_at_unreadable(slot);
  } else if (at_return_address_ || cfa < floor_ || !registers_.has(abi_.return_address)) {
    return stop(StackEnd::bad_frame);  // a call overwrites the link register
  }

  registers_.known &= rule.frame.preserved;
  if (rule.frame_pointer_slot != 0) {
    restore(abi_.frame_pointer, offset_from(cfa, rule.frame_pointer_slot));
  }
  if (rule.base_pointer_slot != 0) {
    restore(abi_.base_pointer, offset_from(cfa, rule.base_pointer_slot));
  }
  return return_to(address, cfa);
}

bool StackWalker::step_by_general_rule(const GeneralRule& rule) {
  using Status = Evaluation::Status;
  const auto stop_for = [&](const Evaluation& failure) {
    if (failure.status == Status::unreadable) return stop_at_unreadable(failure.value);
    return stop(failure.status == Status::invalid ? StackEnd::bad_frame : StackEnd::no_unwind_info);
  };
  const Registers callee = registers_;
  ExpressionInputs inputs{callee, stack_, abi_.word_bytes};
  const Evaluation cfa = evaluate(rule.cfa, inputs);
  if (cfa.status != Status::ok) return stop_for(cfa);
  inputs.cfa = cfa.value;

  Evaluation address = evaluate(rule.return_address.expression, inputs);
  if (address.status != Status::ok) return stop_for(address);
  if (const uint64_t slot = address.value;
      rule.return_address.in_memory && !stack_.read(slot, abi_.word_bytes, address.value)) {
    return stop_at_unreadable(slot);
  }

  registers_.known &= rule.preserved;
  registers_.set(abi_.stack_pointer, cfa.value);
  for (const RegisterRule& saved : rule.saved) {
    const Evaluation place = evaluate(saved.expression, inputs);
    if (place.status != Status::ok) {
      registers_.forget(saved.number);
    } else if (saved.in_memory) {
      restore(saved.number, place.value);
    } else {
      registers_.set(saved.number, place.value);
    }
  }
  if (!registers_.has(abi_.stack_pointer)) return stop(StackEnd::bad_frame);

  // A signal handler may have a stack of its own. Otherwise callers are further up, except that
  // the innermost function may have nothing on the stack.
  const uint64_t stack_pointer = registers_.values[abi_.stack_pointer];
  const bool went_up = at_return_address_ ? stack_pointer > floor_ : stack_pointer >= floor_;
  if (!rule.is_signal_frame && !went_up) return stop(StackEnd::bad_frame);
  if (!return_to(address.value, stack_pointer)) return false;
  at_return_address_ = !rule.is_signal_frame;
  return true;
}

bool StackWalker::step_by_frame_pointer() {
  if (!registers_.has(abi_.frame_pointer)) return stop(StackEnd::no_unwind_info);
  const uint64_t record = registers_.values[abi_.frame_pointer];
  const unsigned word = abi_.word_bytes;
  if (record == 0 && guessed_) return stop(StackEnd::complete);  // how the ABI ends a chain
  if (record < floor_ || record % word != 0 || record - floor_ > kPlausibleStackBytes) {
    return stop(StackEnd::no_unwind_info);
  }
  uint64_t outer_record = 0;
  uint64_t address = 0;
  if (!stack_.read(record, word, outer_record) || !stack_.read(record + word, word, address)) {
    return stop_at_unreadable(record);
  }
  if (address == 0 && !guessed_) return stop(StackEnd::no_unwind_info);
  registers_.known = 0;
  registers_.set(abi_.frame_pointer, outer_record);
  if (!return_to(address, record + uint64_t{2} * word)) return false;
  if (abi_.has_link_register) registers_.forget(abi_.stack_pointer);
  guessed_ = true;
  return true;
}

}  // namespace op
