#include "daemon/sources/calls/call_stack.h"

#include "daemon/unwind/stack_walker.h"

namespace op {
namespace {

// The registers and the stack of a thread whose function has yet to push anything.
class EntryState {
 public:
  EntryState(const Sample& sample, Architecture architecture)
      : abi_(abi_of(architecture)),
        registers_(
            Registers::from_perf(architecture, sample.register_mask, sample.registers.bytes())),
        stack_{registers_.values[abi_.stack_pointer], sample.stack} {}

  std::optional<ReadyFrame> caller() const {
    return return_to(abi_.has_link_register ? registers_.values[abi_.return_address]
                                            : word_at(registers_.values[abi_.stack_pointer]));
  }

  // The frame pointer is still the caller's, so the kernel's own walk would leave the caller out.
  // Gives the cause of a cut, or null.
  const char* add_outer_callers(std::vector<ReadyFrame>& frames) const {
    for (uint64_t frame = registers_.values[abi_.frame_pointer]; frame != 0;) {
      const std::optional<uint64_t> next = word_at(frame);
      const std::optional<ReadyFrame> outer = return_to(word_at(frame + abi_.word_bytes));
      if (!next || !outer) {
        return frame > registers_.values[abi_.stack_pointer] ? cut::kCopyTooShort : nullptr;
      }
      frames.push_back(*outer);
      frame = *next > frame ? *next : 0;
    }
    return nullptr;
  }

 private:
  std::optional<uint64_t> word_at(uint64_t address) const {
    uint64_t word = 0;
    return stack_.read(address, abi_.word_bytes, word) ? std::optional(word) : std::nullopt;
  }
  std::optional<ReadyFrame> return_to(std::optional<uint64_t> address) const {
    if (!address) return std::nullopt;
    return ReadyFrame{.place = *address & abi_.address_mask, .is_return_address = true};
  }

  const Abi abi_;
  const Registers registers_;
  const StackCopy stack_;
};

std::optional<KeptStack> trace_frames(Sample sample, std::span<const ReadyFrame> frames,
                                      Collector& collector) {
  sample.frames = frames;
  return collector.trace(sample);
}

}  // namespace

std::optional<KeptStack> trace_call(const Sample& sample, Architecture machine, UnwindMethod method,
                                    Collector& collector) {
  const ReadyFrame entry{.place = sample.address.value};
  std::optional<KeptStack> stack = method == UnwindMethod::dwarf
                                       ? collector.trace(sample)
                                       : trace_frames(sample, {&entry, 1}, collector);
  if (!stack || stack->frames.size() > 1) return stack;

  const std::optional<Architecture> architecture =
      process_architecture(machine, sample.register_abi);
  const EntryState state(sample, architecture.value_or(machine));
  const std::optional<ReadyFrame> caller = architecture ? state.caller() : std::nullopt;
  std::optional<KeptStack> callers;
  if (caller) {
    std::vector<ReadyFrame> frames{*caller};
    if (method == UnwindMethod::frame_pointers) stack->cut = state.add_outer_callers(frames);
    callers = trace_frames(sample, frames, collector);
  }
  if (was_recalled(sample.recalled)) return std::nullopt;
  if (!callers || !callers->is_mapped) {
    stack->cut = cut::kBadFrame;
    return stack;
  }
  stack->frames.insert(stack->frames.end(), callers->frames.begin(), callers->frames.end());
  if (callers->cut != nullptr) stack->cut = callers->cut;
  return stack;
}

}  // namespace op
