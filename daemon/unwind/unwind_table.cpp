#include "daemon/unwind/unwind_table.h"

#include <elf.h>

#include <algorithm>
#include <map>
#include <new>

#include "daemon/unwind/cfi_reader.h"
#include "daemon/unwind/code_rules.h"
#include "libop/elf/symbol_table.h"

namespace op {
namespace {

constexpr uint64_t kLookAheadBytes = 16;
constexpr uint64_t kLookBackBytes = 64 << 10;
constexpr uint64_t kEntryCodeBytes = 128;

std::optional<Architecture> architecture_of(const ElfFile& file) {
  if (file.is_big_endian()) return std::nullopt;
  if (file.machine() == EM_X86_64 && file.is_64_bit()) return Architecture::x86_64;
  if (file.machine() == EM_AARCH64 && file.is_64_bit()) return Architecture::aarch64;
  if (file.machine() == EM_386) return Architecture::x86_32;
  return std::nullopt;
}

}  // namespace

class UnwindTable::Source {
 public:
  Source(const ElfFile& file, Architecture architecture)
      : file_(file),
        architecture_(architecture),
        eh_frame_(FrameEntries::eh_frame(file, kMaxUnwindTableBytes), architecture,
                  general_rules_) {}

  // `inside` is a byte of the instruction: the address itself, or the end of a call.
  UnwindRule rule_at(LinkAddress inside, bool is_return_address) {
    if (is_go_) {
      if (const std::optional<UnwindRule> rule = go_runtime_rule(inside)) return *rule;
    }
    const std::optional<UnwindRule> rule = cfi_rule_at(inside);
    // Where AArch64's vdso has CFI for its signal trampoline, that lacks most registers.
    const bool is_doubtful = rule && architecture_ == Architecture::aarch64 &&
                             rule->kind == UnwindRule::Kind::general &&
                             rule->general->is_signal_frame;
    if (rule && !is_doubtful) return *rule;

    const LinkAddress address = inside + (is_return_address ? 1 : 0);
    const CodeAround code = read_code(address, kLookAheadBytes, is_return_address);
    if (auto signal = signal_return_rule(code)) return general_rules_.keep(std::move(*signal));
    if (is_coroutine_exit(code)) return {.kind = UnwindRule::Kind::outermost};
    return rule ? *rule : rule_from_code(inside, address, is_return_address);
  }

  bool may_call_exception_runtime(LinkAddress return_address) {
    const auto [known, is_new] = calls_exception_runtime_.try_emplace(return_address);
    if (!is_new) return known->second;
    const CodeAround code = read_code(return_address, kLookAheadBytes, true);
    const std::optional<int64_t> distance = direct_call_distance(code);
    return known->second =
               distance ? is_exception_runtime(return_address + static_cast<uint64_t>(*distance))
                        : ends_with_table_call(code);
  }

 private:
  std::optional<UnwindRule> cfi_rule_at(LinkAddress address) {
    if (const std::optional<UnwindRule> rule = eh_frame_.rule_at(address)) return rule;
    // Go, and C built with -g but without unwind tables, have only .debug_frame.
    if (!debug_frame_) {
      debug_frame_.emplace(FrameEntries::debug_frame(file_, kMaxUnwindTableBytes), architecture_,
                           general_rules_);
    }
    return debug_frame_->rule_at(address);
  }

  bool is_exception_runtime(LinkAddress entry) {
    const Section* section = file_.code_section_at(entry);
    const std::optional<AddressRange> function = symbols().piece_at(entry);
    if (!function) return false;
    if (section != nullptr && is_plt(*section)) {
      return symbols().describe(*function).name.starts_with("_Unwind_");
    }
    // Its name may be stripped, but by its middle it has saved the registers that give it away.
    const std::optional<UnwindRule> rule = cfi_rule_at(function->start + function->size() / 2);
    return rule && delivers_exceptions(*rule);
  }

  SymbolTable& symbols() {
    if (!symbols_) symbols_.emplace(file_, nullptr, kMaxUnwindTableBytes);
    return *symbols_;
  }

  // Go's CFI does not say where a stack begins, or where the runtime has moved to another one.
  std::optional<UnwindRule> go_runtime_rule(LinkAddress address) {
    const std::optional<AddressRange> function = symbols().piece_at(address);
    std::string name = function ? symbols().describe(*function).name : std::string();
    if (name.ends_with(".abi0")) name.resize(name.rfind('.'));
    if (name == "runtime.goexit" || name == "runtime.mstart" || name == "runtime.rt0_go") {
      return UnwindRule{.kind = UnwindRule::Kind::outermost};
    }
    if (name == "runtime.systemstack" || name == "runtime.mcall" || name == "runtime.morestack" ||
        name == "runtime.asmcgocall") {
      return kMissingRule;
    }
    return std::nullopt;
  }

  UnwindRule rule_from_code(LinkAddress inside, LinkAddress address, bool is_return_address) {
    const Section* section = file_.code_section_at(inside);
    if (section != nullptr && is_plt(*section)) {
      return plt_rule(read_code(address, address - section->address, is_return_address));
    }
    // In a stripped library these hold the first code to run, and so take many page faults.
    const bool is_whole_section =
        section != nullptr && (section->name == ".init" || section->name == ".fini");
    const std::optional<AddressRange> function =
        is_whole_section ? section->range() : symbols().piece_at(inside);
    if (is_entry_code(inside, function)) return {.kind = UnwindRule::Kind::outermost};

    const uint64_t back = function ? address - function->start : kLookBackBytes;
    CodeAround code = read_code(address, back, is_return_address);
    // Nothing tells what a part such as NAME.cold finds on the stack.
    const bool from_entry = function && code.before.size() == back &&
                            symbols().describe(*function).ranges.front().start == function->start;
    // Without symbols, the last prologue may be that of an earlier function which does have CFI.
    if (const std::optional<size_t> setup = last_frame_setup(code);
        !function && setup && cfi_rule_at(address - (code.before.size() - *setup))) {
      code.before = {};
    }
    return function_rule(code, from_entry);
  }

  // The dynamic loader's entry has no CFI on x86, and runs on into a second symbol.
  bool is_entry_code(LinkAddress address, const std::optional<AddressRange>& function) {
    const LinkAddress entry = file_.entry_point();
    if (entry.value == 0 || address - entry >= kEntryCodeBytes || cfi_rule_at(entry)) return false;
    const bool is_program = file_.type() == ET_EXEC || file_.find_section(".interp") != nullptr;
    if (is_program) return !function || function->contains(entry);
    return file_.find_section(".init") == nullptr;  // which every other library has
  }

  // The views last until the next call.
  CodeAround read_code(LinkAddress address, uint64_t back, bool is_return_address) {
    uint64_t available = 0;
    for (const Segment& segment : file_.segments().all()) {
      if (segment.executable && address - segment.address <= segment.size) {
        available = address - segment.address;
      }
    }
    back = std::min({back, available, kLookBackBytes});
    code_ = file_.read(address - back, back + kLookAheadBytes);
    if (code_.size() < back) return {architecture_, {}, {}, is_return_address};
    const std::string_view code = code_;
    return {architecture_, code.substr(0, back), code.substr(back), is_return_address};
  }

  const ElfFile& file_;
  Architecture architecture_;
  bool is_go_ = file_.find_section(".go.buildinfo") != nullptr;
  GeneralRules general_rules_;
  CfiReader eh_frame_;
  std::optional<CfiReader> debug_frame_;
  std::optional<SymbolTable> symbols_;  // only where CFI is not enough
  std::string code_;
  std::map<LinkAddress, bool> calls_exception_runtime_;  // by return address
};

UnwindTable::UnwindTable(const ElfFile& file) : file_(file) {}

UnwindTable::~UnwindTable() = default;

UnwindTable::Source* UnwindTable::source() {
  const std::optional<Architecture> architecture = architecture_of(file_);
  if (!source_ && architecture) source_ = std::make_unique<Source>(file_, *architecture);
  return source_.get();
}

UnwindRule UnwindTable::rule_at(FileOffset offset, bool is_return_address) {
  const std::optional<LinkAddress> inside =
      file_.segments().address_of(offset - (is_return_address ? 1 : 0));
  try {
    return inside && source() ? source_->rule_at(*inside, is_return_address) : kMissingRule;
  } catch (const std::bad_alloc&) {
    return kMissingRule;
  }
}

bool UnwindTable::may_call_exception_runtime(FileOffset return_address) {
  const std::optional<LinkAddress> inside = file_.segments().address_of(return_address - 1);
  try {
    return inside && source() && source_->may_call_exception_runtime(*inside + 1);
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace op
