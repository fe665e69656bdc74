#include "utils/op-find-probes/function_code.h"

#include <algorithm>

#include "daemon/unwind/code/x86_encoding.h"
#include "libop/base/byte_reader.h"

namespace op {
namespace {

// The kernel refuses some prefixes, has taken vector instructions for jumps and for nops, and would
// fire again for each round of a repeated string instruction. It must single-step endbr, which is
// several times slower than emulating the push that usually follows.
bool x86_takes_probe(std::string_view code, const X86Encoding& encoding) {
  constexpr std::string_view kRefusedPrefixes = "\x26\x2e\x36\x3e\xf0";
  constexpr std::string_view kPrefixes = "\x26\x2e\x36\x3e\xf0\x64\x65\x66\x67\xf2\xf3";
  const std::string_view prefixes = code.substr(0, code.find_first_not_of(kPrefixes));
  const bool is_string = encoding.map == 0 && encoding.opcode >= 0xa4 && encoding.opcode <= 0xaf;
  const bool is_endbr = encoding.map == 1 && encoding.opcode == 0x1e;
  const bool is_long_nop = encoding.map == 1 && encoding.opcode == 0x1f;
  return !encoding.is_vector && !is_endbr && !is_long_nop &&
         prefixes.find_first_of(kRefusedPrefixes) == std::string_view::npos &&
         !(is_string && prefixes.find_first_of("\xf2\xf3") != std::string_view::npos);
}

bool changes_frame(const Instruction& instruction, const Abi& abi) {
  const auto is_of_frame = [&](unsigned reg) {
    return reg == abi.stack_pointer || reg == abi.return_address;
  };
  return (instruction.clobbers >> abi.stack_pointer & 1) != 0 ||
         std::ranges::any_of(instruction.effects(),
                             [&](const Effect& effect) { return is_of_frame(effect.reg); });
}

}  // namespace

std::optional<LinkAddress> FunctionCode::Step::target() const {
  const bool goes = instruction.flow == Flow::jump || instruction.flow == Flow::branch;
  if (!goes || !instruction.distance) return std::nullopt;
  return address + static_cast<uint64_t>(*instruction.distance);
}

FunctionCode::FunctionCode(ImageSymbolizer& image, const Function& function,
                           Architecture architecture, bool is_go)
    : image_(image), function_(function), architecture_(architecture) {
  for (const AddressRange& range : function.ranges) decode(range);
  start_ = is_go ? after_stack_check() : step_at(function.address);
  entry_ = first_to_take_probe(start_);
}

void FunctionCode::decode(const AddressRange& range) {
  const std::string bytes = image_.code(function_, range);
  bool is_in_atomic_sequence = false;
  for (size_t at = 0; at < bytes.size();) {
    const std::string_view code = std::string_view(bytes).substr(at, kLongestInstructionBytes);
    Step step{range.start + at, decode_instruction(architecture_, code)};
    const Flow flow = step.instruction.flow;
    step.takes_probe = flow != Flow::stop && flow != Flow::system_call && flow != Flow::padding;
    if (architecture_ == Architecture::aarch64) {
      // A trap between an exclusive load and its store would make the store fail for ever.
      const auto word = ByteReader(code).read<uint32_t>();
      const bool is_exclusive = (word & 0x3f800000) == 0x08000000;
      const bool is_hint = (word & 0xfffff01f) == 0xd503201f;  // such as bti and paciasp
      step.takes_probe &= !is_exclusive && !is_in_atomic_sequence && !is_hint;
      if (is_exclusive) is_in_atomic_sequence = (word >> 22 & 1) != 0;
    } else if (const auto encoding =
                   read_x86_encoding(code, architecture_ == Architecture::x86_64)) {
      step.takes_probe &= x86_takes_probe(code, *encoding);
    } else {
      is_whole_ = false;  // a probe in the middle of an instruction would change it
      return;
    }
    if (const std::optional<LinkAddress> target = step.target()) targets_.insert(*target);
    at += step.instruction.size;
    steps_.emplace(step.address, step);
  }
}

const FunctionCode::Step* FunctionCode::step_at(LinkAddress address) const {
  const auto found = steps_.find(address);
  return found != steps_.end() ? &found->second : nullptr;
}

bool FunctionCode::leads_back_to_start(LinkAddress address) const {
  const Step* step = step_at(address);
  while (step != nullptr && step->instruction.falls_through() && !step->target()) {
    step = step_at(step->end());
  }
  return step != nullptr && step->target() == function_.address;
}

// A Go function that finds its stack too small, or is asked to yield, calls the runtime and then
// starts again.
const FunctionCode::Step* FunctionCode::after_stack_check() const {
  constexpr int kLongestCheck = 8;
  const Step* start = step_at(function_.address);
  const Step* step = start;
  for (int left = kLongestCheck; left > 0 && step != nullptr; --left) {
    if (changes_frame(step->instruction, abi_of(architecture_))) break;
    const std::optional<LinkAddress> target = step->target();
    if (target && !leads_back_to_start(*target)) break;
    step = step_at(step->end());
    if (target) start = step;
  }
  return start;
}

const FunctionCode::Step* FunctionCode::first_to_take_probe(const Step* step) const {
  while (step != nullptr && !step->takes_probe) {
    const Flow flow = step->instruction.flow;
    if (flow != Flow::next && flow != Flow::padding) return nullptr;
    if (changes_frame(step->instruction, abi_of(architecture_))) return nullptr;
    // A loop may well begin just after an endbr, which is slow to probe but harmless.
    if (targets_.contains(step->end())) {
      const std::string code = image_.code(function_, {step->address, step->end()});
      const bool is_landing_pad = code.starts_with("\xf3\x0f\x1e");
      const bool is_short_nop = flow == Flow::padding && code.size() < 5;
      if (is_landing_pad || is_short_nop || architecture_ == Architecture::aarch64) return step;
    }
    step = step_at(step->end());
  }
  return step;
}

bool FunctionCode::loops_to_entry() const {
  const auto target = targets_.lower_bound(start_->address);
  return target != targets_.end() && *target <= entry_->address;
}

std::vector<const FunctionCode::Step*> FunctionCode::line_steps() const {
  std::vector<const Step*> chosen;
  const auto is_amid_instruction = [&](LinkAddress target) {
    const auto holds = [&](const AddressRange& range) { return range.contains(target); };
    return !steps_.contains(target) && std::ranges::any_of(function_.ranges, holds);
  };
  if (!is_whole_ || std::ranges::any_of(targets_, is_amid_instruction)) return chosen;
  std::set<SourceLine> in_block;
  for (const auto& [address, step] : steps_) {
    if (targets_.contains(address)) in_block.clear();
    const bool is_before_entry = address >= function_.address && address < entry_->address;
    const SourceLine line = image_.line_at(function_, address);
    if ((step.takes_probe || &step == entry_) && !is_before_entry && line.known() &&
        in_block.insert(line).second) {
      chosen.push_back(&step);
    }
    if (step.instruction.flow == Flow::branch || !step.instruction.falls_through())
      in_block.clear();
  }
  return chosen;
}

}  // namespace op
