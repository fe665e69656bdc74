#include "daemon/collect/stacks/stack_tracer.h"

#include <linux/perf_event.h>

#include "daemon/collect/stacks/chain_follower.h"
#include "daemon/collect/stacks/known_stacks.h"
#include "daemon/collect/stacks/rule_lookup.h"
#include "daemon/collect/stacks/skid.h"
#include "daemon/unwind/general_rule.h"

namespace op {
namespace {

const char* cut_name(StackEnd end, const Sample& sample) {
  switch (end) {
    case StackEnd::complete:
      return nullptr;
    case StackEnd::copy_too_short:
      // The kernel also stops at a page that was never touched, and then asking for more is no use.
      return sample.stack_filled ? cut::kCopyTooShort : cut::kBadFrame;
    case StackEnd::no_unwind_info:
      return cut::kNoUnwindInfo;
    case StackEnd::too_deep:
      return cut::kTooDeep;
    default:
      return cut::kBadFrame;
  }
}

// Another CPU wrote the copy, so each line of it is a cache miss unless it is asked for early.
void prefetch_stack(std::string_view stack) {
  constexpr size_t kLineBytes = 64;
  const size_t bytes = std::min<size_t>(stack.size(), 2048);
  for (size_t at = 0; at < bytes; at += kLineBytes) __builtin_prefetch(stack.data() + at);
}

}  // namespace

StackTracer::StackTracer(const CollectorSettings& settings, SystemProvider& provider,
                         FrameTable& frames)
    : settings_(settings),
      provider_(provider),
      frames_(frames),
      unknown_(std::make_shared<Binary>(marker_image(ImageKind::unknown))) {}

const Mapping* StackTracer::locate(const Sample& sample, const TrackedProcess& process) {
  if (sample.mode == CpuMode::user) return process.space->find(sample.address);
  if (sample.mode == CpuMode::kernel)
    return provider_.find_kernel_mapping(sample.address, sample.time_ns);
  return sample.mode == CpuMode::guest ? &guest_ : nullptr;
}

const Trace& StackTracer::trace(const Sample& sample, const Mapping* leaf,
                                const TrackedProcess& process) {
  prefetch_stack(sample.stack);
  trace_.frames.clear();
  trace_.stack_pointers.clear();
  trace_.cut = nullptr;
  trace_.is_mapped = leaf != nullptr;
  trace_.touches_anonymous = false;
  if (sample.mode == CpuMode::guest) {
    // Its address is the guest's own, and means nothing in any mapping of the host.
    trace_.frames.push_back(frames_.frame(guest_.binary, FileOffset(), false).id);
    return trace_;
  }
  if (leaf == nullptr) {
    trace_.frames.push_back(frames_.frame(unknown_, FileOffset(), false).id);
  } else if (sample.mode == CpuMode::kernel) {
    add_kernel_frame(leaf, sample.address, false);
  } else {
    add_user_frame(*leaf, sample.address, false);
  }

  if (settings_.unwind == UnwindMethod::none) return trace_;
  if (leaf == nullptr || shed_) {
    trace_.cut = shed_ ? cut::kOverload : cut::kNoUnwindInfo;
    return trace_;
  }
  if (sample.mode == CpuMode::kernel) {
    trace_.cut = add_kernel_callers(sample);
    if (trace_.cut != nullptr) return trace_;
  }
  const size_t kernel_frames = trace_.frames.size();
  trace_.cut = sample.mode == CpuMode::user ? add_callers_of_leaf(sample, *leaf, process)
                                            : add_user_frames(sample, process);
  // Inside an exec the caller's code is gone and the new program has not begun: no frame is
  // missing. The registers may still be the old program's, so a lone frame found by them is not
  // believed.
  if (process.in_exec && trace_.cut != nullptr && trace_.frames.size() <= kernel_frames + 1) {
    if (trace_.frames.size() == kernel_frames) trace_.cut = nullptr;
    trace_.frames.resize(kernel_frames);
  }
  return trace_;
}

const char* StackTracer::add_user_frames(const Sample& sample, const TrackedProcess& process) {
  return settings_.unwind == UnwindMethod::dwarf ? unwind(sample, process)
                                                 : follow_call_chain(sample, process);
}

// See skid.h. The registers' own address is the second choice, as the kernel mostly puts the
// sampled one there.
const char* StackTracer::add_callers_of_leaf(const Sample& sample, const Mapping& leaf,
                                             const TrackedProcess& process) {
  const bool has_registers = settings_.unwind == UnwindMethod::dwarf && settings_.machine;
  const RuntimeAddress of_registers(
      (has_registers ? perf_pc(*settings_.machine, sample.register_mask, sample.registers.bytes())
                     : std::nullopt)
          .value_or(sample.address.value));
  const RuntimeAddress of_chain =
      sample.user_chain.empty() ? of_registers : RuntimeAddress(sample.user_chain[0]);
  if (of_chain == sample.address) [[likely]] {
    return add_user_frames(sample, process);
  }
  const char* cut = add_callers_after_skid(sample, of_chain, leaf, process);
  if (cut == nullptr || !has_registers || of_registers == of_chain) return cut;
  // Recent Intel drivers give all the registers from the event itself.
  std::vector<FrameId> first_try = trace_.frames;
  if (add_callers_after_skid(sample, of_registers, leaf, process) == nullptr) return nullptr;
  trace_.frames = std::move(first_try);
  return cut;
}

const char* StackTracer::add_callers_after_skid(Sample sample, RuntimeAddress interrupted,
                                                const Mapping& leaf,
                                                const TrackedProcess& process) {
  const RuntimeAddress sampled = std::exchange(sample.address, interrupted);
  const FrameId leaf_frame = trace_.frames.front();
  const char* cut = cut::kBadFrame;
  trace_.frames.clear();
  if (const Mapping* mapping = process.space->find(interrupted)) {
    add_user_frame(*mapping, interrupted, false);
    cut = add_user_frames(sample, process);
  }
  if (!keep_callers_of(sampled, leaf, frames_, trace_.frames)) {
    trace_.frames.clear();
    cut = cut::kBadFrame;
  }
  trace_.frames.insert(trace_.frames.begin(), leaf_frame);
  trace_.stack_pointers.clear();
  return cut;
}

void StackTracer::add_kernel_frame(const Mapping* mapping, RuntimeAddress address,
                                   bool is_return_address) {
  if (mapping != nullptr && mapping->binary->path() != kNoVmlinux) {
    trace_.frames.push_back(
        frames_.frame(mapping->binary, mapping->offset_of(address), is_return_address).id);
    return;
  }
  // An offset from an unknown base would give away the address; one frame stands for them all.
  const FrameId id = frames_.frame(mapping ? mapping->binary : unknown_, FileOffset(), false).id;
  if (trace_.frames.empty() || trace_.frames.back() != id) trace_.frames.push_back(id);
}

FrameTable::Entry& StackTracer::add_user_frame(const Mapping& mapping, RuntimeAddress address,
                                               bool is_return_address) {
  FrameTable::Entry& entry =
      frames_.frame(mapping.binary, mapping.offset_of(address), is_return_address);
  trace_.frames.push_back(entry.id);
  trace_.touches_anonymous |= mapping.binary->traits().is_generated;
  return entry;
}

const char* StackTracer::add_kernel_callers(const Sample& sample) {
  // A chain starts with the sampled address itself, unless a precise event's interrupt came when
  // the thread was in another function, or back in its program.
  if (sample.kernel_chain.empty()) {
    const bool has_left = settings_.unwind == UnwindMethod::dwarf && !sample.user_chain.empty();
    return has_left ? cut::kBadFrame : nullptr;
  }
  if (!are_neighbours(sample.kernel_chain[0], sample.address.value)) {
    add_kernel_frame(nullptr, RuntimeAddress(), false);
    return nullptr;
  }
  for (size_t index = 1; index < sample.kernel_chain.size(); ++index) {
    if (trace_.frames.size() >= settings_.max_depth) return cut::kTooDeep;
    const RuntimeAddress address(sample.kernel_chain[index]);
    add_kernel_frame(provider_.find_kernel_mapping(address, sample.time_ns), address, true);
  }
  return sample.kernel_chain.size() >= settings_.call_chain_limit ? cut::kTooDeep : nullptr;
}

const char* StackTracer::follow_call_chain(const Sample& sample, const TrackedProcess& process) {
  if (sample.user_chain_is_lost) return cut::kUserFramesLost;
  const size_t user_frames = sample.user_chain.size();
  const bool has_leaf = sample.mode == CpuMode::user;
  for (size_t index = has_leaf ? 1 : 0; index < user_frames; ++index) {
    const RuntimeAddress address(sample.user_chain[index]);
    const bool is_return_address = index > 0;
    if (address.value == 0 && index > 1) return nullptr;
    if (trace_.frames.size() >= settings_.max_depth) return cut::kTooDeep;
    const Mapping* mapping = process.space->find(address - (is_return_address ? 1 : 0));
    if (mapping == nullptr) return cut::kBadFrame;
    add_user_frame(*mapping, address, is_return_address);
  }
  if (user_frames + sample.kernel_chain.size() >= settings_.call_chain_limit) return cut::kTooDeep;
  // The kernel does not say why it stopped. With no caller at all, there was no frame pointer.
  return user_frames == 1 || (has_leaf && user_frames == 0) ? cut::kNoUnwindInfo : nullptr;
}

const char* StackTracer::unwind(const Sample& sample, const TrackedProcess& process) {
  bool has_leaf = sample.mode == CpuMode::user;
  if (sample.register_abi == PERF_SAMPLE_REGS_ABI_NONE) {
    return has_leaf ? cut::kNoUnwindInfo : nullptr;
  }
  const auto architecture = settings_.machine
                                ? process_architecture(*settings_.machine, sample.register_abi)
                                : std::nullopt;
  if (!architecture) return cut::kNoUnwindInfo;

  Registers registers =
      Registers::from_perf(*architecture, sample.register_mask, sample.registers.bytes());
  if (has_leaf) registers.move_to(sample.address.value, abi_of(*architecture));
  StackWalker walker(*architecture, registers, sample.stack);
  ChainFollower follower(*architecture, sample.user_chain);
  const Mapping* mapping = nullptr;
  const RuleLookup lookup{provider_, sample.pid, *architecture};
  std::optional<UnwindRule> doubtful_callee;
  const auto visit = [&](RuntimeAddress address, bool is_return_address) -> const UnwindRule* {
    const RuntimeAddress inside = address - (is_return_address ? 1 : 0);
    if (mapping == nullptr || !mapping->contains(inside)) mapping = process.space->find(inside);
    if (mapping == nullptr) return nullptr;
    if (doubtful_callee && !is_credible_caller(*doubtful_callee, *mapping, address)) return nullptr;
    FrameTable::Entry& entry = add_user_frame(*mapping, address, is_return_address);
    // The sampled frame is there already.
    if (std::exchange(has_leaf, false)) trace_.frames.pop_back();
    if (process.interpreter) {
      trace_.stack_pointers.resize(trace_.frames.size());
      trace_.stack_pointers.back() = walker.registers().values[abi_of(*architecture).stack_pointer];
    }
    if (!entry.rule.is_set()) entry.rule = lookup.rule_at(*mapping, address, is_return_address);
    doubtful_callee.reset();
    if (entry.rule.is_inferred || delivers_exceptions(entry.rule)) doubtful_callee = entry.rule;
    if (sample.is_asleep &&
        missing_.supply(walker, abi_of(*architecture), entry.rule, *mapping, *process.space)) {
      doubtful_callee = entry.rule;
    }
    if (evidence_ != nullptr) evidence_->note(walker, entry.rule);
    follower.reach(*mapping, walker.registers(), is_return_address, entry.rule);
    return &entry.rule;
  };
  const size_t used =
      std::min<size_t>(trace_.frames.size() - (has_leaf ? 1 : 0), settings_.max_depth);
  const char* cause =
      cut_name(walker.walk(visit, settings_.max_depth - static_cast<unsigned>(used)), sample);
  const auto add = [&](const Mapping& place, RuntimeAddress address,
                       bool is_return_address) -> const UnwindRule* {
    if (trace_.frames.size() >= settings_.max_depth) return nullptr;
    FrameTable::Entry& entry = add_user_frame(place, address, is_return_address);
    if (!entry.rule.is_set()) entry.rule = lookup.rule_at(place, address, is_return_address);
    return &entry.rule;
  };
  const size_t chain_length = sample.kernel_chain.size() + sample.user_chain.size();
  return follower.finish(cause, *process.space, chain_length >= settings_.call_chain_limit, add);
}

}  // namespace op
