#include "daemon/runtimes/go/go_rules.h"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>

#include <algorithm>
#include <array>

#include "daemon/runtimes/go/go_code.h"
#include "daemon/unwind/code_rules.h"
#include "daemon/unwind/general_rule.h"
#include "daemon/unwind/unwind_table.h"

namespace op {
namespace {

constexpr size_t kMostKeptGoAnswers = 1 << 14;

enum class GoRole : uint8_t {
  ordinary,
  root,           // nothing returns from it
  changes_stack,  // its frame stays behind, on the goroutine's stack
  injected,       // a signal handler made it look as if the interrupted code had called it
  resumes,        // it "returns" to the first instruction of a function
};

struct SpecialGoFunction {
  std::string_view name;
  GoRole role;
};

// mcall and morestack let go of the goroutine, which may then run on another thread or move.
constexpr auto kSpecialGoFunctions = std::to_array<SpecialGoFunction>({
    {"runtime.goexit", GoRole::root},
    {"runtime.mstart", GoRole::root},
    {"runtime.rt0_go", GoRole::root},
    {"runtime.mcall", GoRole::root},
    {"runtime.morestack", GoRole::root},
    {"runtime.asyncPreempt", GoRole::injected},
    {"runtime.sigpanic", GoRole::injected},
    {"runtime.sigtramp", GoRole::resumes},
    {"runtime.cgocallback", GoRole::resumes},
    {"runtime.cgocallback_gofunc", GoRole::resumes},
    // From Go 1.17 the table marks these itself.
    {"runtime.systemstack", GoRole::changes_stack},
    {"runtime.asmcgocall", GoRole::changes_stack},
    {"runtime.gogo", GoRole::changes_stack},
    {"runtime.clone", GoRole::changes_stack},
    {"runtime.nanotime", GoRole::changes_stack},
    {"runtime.nanotime1", GoRole::changes_stack},
    {"runtime.walltime", GoRole::changes_stack},
    {"runtime.walltime1", GoRole::changes_stack},
});

// A function's frame at one instruction.
struct GoFrame {
  GoFunction function;
  LinkAddress address;
  GoRole role = GoRole::ordinary;
  int32_t bytes = 0;
  bool ever_links = false;  // the function has a frame pointer
  bool has_saved = false;   // the caller's is on the stack
  bool is_linked = false;
};

class GoRules : public RuntimeRules {
 public:
  GoRules(const ElfFile& file, Architecture architecture, std::unique_ptr<GoTable> table)
      : file_(file),
        architecture_(architecture),
        abi_(abi_of(architecture)),
        table_(std::move(table)),
        instructions_(file, architecture) {}

  std::optional<UnwindRule> rule_at(CodePlace place) override {
    const std::optional<GoFrame> frame = frame_at(place);
    if (!frame) return std::nullopt;
    if (frame->role == GoRole::root) return UnwindRule{.kind = UnwindRule::Kind::outermost};
    if (std::optional<GeneralRule> signal = signal_rule(*frame)) {
      return general_rules_.keep(std::move(*signal));
    }
    if (frame->bytes < 0) return kMissingRule;
    if (frame->role == GoRole::changes_stack && (frame->is_linked || !frame->ever_links)) {
      // AArch64 saves a frame pointer below the stack pointer, so a walk may not know it.
      return frame->is_linked && !abi_.has_link_register ? linked_rule() : kMissingRule;
    }
    const bool fits = !abi_.has_link_register || frame->bytes < INT16_MAX - abi_.word_bytes;
    const bool is_plain = frame->role != GoRole::injected && frame->role != GoRole::resumes;
    return fits && is_plain ? offsets_rule(*frame) : general_rules_.keep(general_rule(*frame));
  }

  std::optional<FrameLink> link_at(CodePlace place) override {
    if (links_.size() == kMostKeptGoAnswers) links_.clear();
    const auto [known, is_new] = links_.try_emplace({place.offset, place.is_return_address});
    if (is_new) known->second = find_link(place);
    return known->second;
  }

  std::optional<FileOffset> skipped_caller(std::optional<CodePlace> inner, CodePlace place,
                                           FileOffset outer) override {
    if (skipped_.size() == kMostKeptGoAnswers) skipped_.clear();
    const auto [known, is_new] =
        skipped_.try_emplace({inner ? inner->offset : FileOffset(), place.offset, outer});
    if (is_new) known->second = find_skipped_caller(inner, place, outer);
    return known->second;
  }

 private:
  GoRole role_of(const GoFunction& function) {
    const std::string name = table_->name(function);
    const auto* special = std::ranges::find(kSpecialGoFunctions, name, &SpecialGoFunction::name);
    if (special != kSpecialGoFunctions.end()) return special->role;
    return table_->writes_stack_pointer(function) ? GoRole::changes_stack : GoRole::ordinary;
  }

  std::optional<GoFrame> frame_at(CodePlace place) {
    const uint64_t back = place.is_return_address ? 1 : 0;
    const std::optional<LinkAddress> inside = file_.segments().address_of(place.offset - back);
    const std::optional<GoFunction> function = inside ? table_->function_at(*inside) : std::nullopt;
    const auto size = function ? table_->frame_size(*function, *inside) : std::nullopt;
    if (!inside || !function || !size) return std::nullopt;

    GoFrame frame{*function, *inside + back, role_of(*function), size->bytes};
    const std::optional<GoFrameSize> first = table_->first_frame(*function);
    if (const auto setup = first ? instructions_.frame_pointer_setup(first->since) : std::nullopt) {
      frame.ever_links = true;
      frame.has_saved = frame.bytes > 0 && frame.address >= setup->saved;
      frame.is_linked = frame.bytes > 0 && frame.address >= setup->linked &&
                        (place.is_return_address || !instructions_.has_unlinked(frame.address));
    }
    return frame;
  }

  // Go has a copy of its own of the code that signal handlers return to.
  std::optional<GeneralRule> signal_rule(const GoFrame& frame) {
    if (!table_->name(frame.function).starts_with("runtime.sigreturn")) return std::nullopt;
    const std::string code = file_.read(frame.function.range.start, 16);
    return signal_return_rule({.architecture = architecture_, .before = {}, .after = code});
  }

  // The distance from the stack pointer to the caller's, and the slots as seen from there.
  int32_t cfa_offset(const GoFrame& frame) const {
    return abi_.has_link_register ? frame.bytes : std::min(frame.bytes, 1 << 30) + abi_.word_bytes;
  }
  int64_t return_address_slot(const GoFrame& frame) const {
    return abi_.has_link_register ? -frame.bytes : -abi_.word_bytes;
  }
  int64_t frame_pointer_slot(const GoFrame& frame) const {
    return frame.has_saved ? return_address_slot(frame) - abi_.word_bytes : 0;
  }
  // Go has no other callee-saved register.
  uint32_t preserved() const { return uint32_t{1} << abi_.frame_pointer; }

  UnwindRule offsets_rule(const GoFrame& frame) const {
    UnwindRule rule{.kind = UnwindRule::Kind::offsets,
                    .cfa_register = abi_.stack_pointer,
                    .return_address_slot = static_cast<int16_t>(return_address_slot(frame)),
                    .frame_pointer_slot = static_cast<int16_t>(frame_pointer_slot(frame))};
    rule.frame = {cfa_offset(frame), preserved()};
    return rule;
  }

  UnwindRule linked_rule() const {
    UnwindRule rule = offsets_rule({.bytes = abi_.word_bytes, .has_saved = true});
    rule.cfa_register = abi_.frame_pointer;
    return rule;
  }

  GeneralRule general_rule(const GoFrame& frame) const {
    const auto from_cfa = [&](int64_t offset) {
      return Expression{
          {DW_OP_bregx, abi_.stack_pointer, static_cast<uint64_t>(cfa_offset(frame) + offset)}};
    };
    GeneralRule rule{
        .cfa = from_cfa(0),
        .return_address = {abi_.return_address, true, from_cfa(return_address_slot(frame))},
        .preserved = preserved(),
        .is_signal_frame = frame.role == GoRole::injected || frame.role == GoRole::resumes};
    if (return_address_slot(frame) == 0) {
      rule.return_address = {abi_.return_address, false, {{DW_OP_bregx, abi_.return_address, 0}}};
    }
    if (frame.has_saved) {
      rule.saved.push_back({abi_.frame_pointer, true, from_cfa(frame_pointer_slot(frame))});
    }
    // The handler has put the interrupted link register in 16 bytes of its own.
    if (frame.role == GoRole::injected && abi_.has_link_register) {
      rule.saved.push_back({abi_.return_address, true, from_cfa(0)});
      rule.cfa = from_cfa(16);
    }
    return rule;
  }

  std::optional<FrameLink> find_link(CodePlace place) {
    const std::optional<GoFrame> frame = frame_at(place);
    if (!frame) return std::nullopt;
    FrameLink link{frame->is_linked ? FrameLink::Kind::own : FrameLink::Kind::skips_caller,
                   frame->role == GoRole::changes_stack};
    if (link.changes_stack && instructions_.drops_frame_pointer(frame->function, frame->address)) {
      link.kind = FrameLink::Kind::lost;
    }
    return link;
  }

  // What systemstack runs is mostly a closure, which has the name of the function that made it.
  std::optional<GoFunction> maker_of_closure(CodePlace closure) {
    const std::optional<GoFrame> frame = frame_at(closure);
    const std::string name = frame ? table_->name(frame->function) : std::string();
    const size_t suffix = name.rfind(".func");
    return suffix != std::string::npos ? table_->function_named(name.substr(0, suffix))
                                       : std::nullopt;
  }

  std::optional<FileOffset> find_skipped_caller(std::optional<CodePlace> inner, CodePlace place,
                                                FileOffset outer) {
    const std::optional<GoFrame> frame = frame_at(place);
    const std::optional<LinkAddress> return_address = file_.segments().address_of(outer);
    if (!frame || !return_address) return std::nullopt;
    const std::optional<LinkAddress> called = instructions_.direct_callee(*return_address);
    std::optional<GoFunction> caller = called ? table_->function_at(*called) : std::nullopt;
    if (!caller && inner && table_->name(frame->function) == "runtime.systemstack") {
      caller = maker_of_closure(*inner);
    }
    if (!caller || !table_->first_frame(*caller)) return std::nullopt;
    const std::vector<LinkAddress> calls =
        instructions_.calls_to(*caller, frame->function.range.start);
    if (calls.empty()) return std::nullopt;
    // Of several calls none is known to be the one, so the function's first line stands for them.
    return file_.segments().offset_of(calls.size() == 1 ? calls.front() : caller->range.start + 1);
  }

  const ElfFile& file_;
  Architecture architecture_;
  Abi abi_;
  std::unique_ptr<GoTable> table_;
  GoInstructions instructions_;
  GeneralRules general_rules_;
  absl::flat_hash_map<std::pair<FileOffset, bool>, std::optional<FrameLink>> links_;
  absl::flat_hash_map<std::array<FileOffset, 3>, std::optional<FileOffset>> skipped_;
};

std::unique_ptr<RuntimeRules> read_go_rules(const ElfFile& file) {
  const std::optional<Architecture> architecture = architecture_of(file);
  std::unique_ptr<GoTable> table = architecture ? GoTable::open(file) : nullptr;
  return table ? std::make_unique<GoRules>(file, *architecture, std::move(table)) : nullptr;
}

}  // namespace

const Runtime kGoRuntime{
    .recognizes = is_go_binary, .read_rules = read_go_rules, .changes_stacks = true};

}  // namespace op
