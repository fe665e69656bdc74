#include "daemon/unwind/unwind_table.h"

#include <absl/container/flat_hash_map.h>
#include <elf.h>

#include <algorithm>
#include <new>

#include "daemon/unwind/cfi_tables.h"
#include "daemon/unwind/code/file_code.h"
#include "daemon/unwind/code/frame_finder.h"
#include "daemon/unwind/code/frame_pointer.h"
#include "daemon/unwind/code/path_search.h"
#include "daemon/unwind/code/thread_starts.h"
#include "daemon/unwind/code_rules.h"

namespace op {
namespace {

constexpr uint64_t kLookAheadBytes = 16;
constexpr uint64_t kLookBackBytes = 32;
constexpr UnwindRule kOutermostRule{.kind = UnwindRule::Kind::outermost};

}  // namespace

std::optional<Architecture> architecture_of(const ElfFile& file) {
  if (file.is_big_endian()) return std::nullopt;
  if (file.machine() == EM_X86_64 && file.is_64_bit()) return Architecture::x86_64;
  if (file.machine() == EM_AARCH64 && file.is_64_bit()) return Architecture::aarch64;
  if (file.machine() == EM_386) return Architecture::x86_32;
  return std::nullopt;
}

class UnwindTable::Source {
 public:
  Source(const ElfFile& file, Architecture architecture, DebugFileFinder find_debug_file)
      : file_(file),
        architecture_(architecture),
        cfi_(file, architecture, general_rules_, std::move(find_debug_file)),
        code_(file, architecture, kMaxUnwindTableBytes) {}

  // `inside` is a byte of the instruction: the address itself, or the end of a call.
  UnwindRule rule_at(LinkAddress inside, bool is_return_address,
                     std::optional<UnwindRule> without_cfi = std::nullopt) {
    const std::optional<UnwindRule> rule = cfi_.rule_at(inside);
    if (rule && !is_doubtful(*rule)) return *rule;
    if (!rule && without_cfi) return *without_cfi;

    const LinkAddress address = inside + (is_return_address ? 1 : 0);
    const CodeAround code = read_code(address, kLookBackBytes, is_return_address);
    if (auto signal = signal_return_rule(code)) return general_rules_.keep(std::move(*signal));
    if (is_coroutine_exit(code)) return kOutermostRule;
    const std::optional<ClonePart> clone = clone_part_at(code_, inside);
    if (clone == ClonePart::child) return kOutermostRule;
    UnwindRule found = rule ? *rule : rule_from_code(inside, address, is_return_address);
    if (clone && found.kind == UnwindRule::Kind::offsets)
      found.kind = UnwindRule::Kind::after_clone;
    return found;
  }

  std::optional<AddressRange> function_at(LinkAddress address) {
    const std::optional<AddressRange> function = cfi_.function_at(address);
    return function ? function : code_.piece_at(address);
  }

  std::optional<FileOffset> recent_return_from(LinkAddress entry, LinkAddress address) {
    const std::optional<AddressRange> caller = function_at(address);
    for (LinkAddress at = address; caller && at > caller->start && address - at < kLookBackBytes;
         at = at - 1) {
      const std::optional<LinkAddress> call = call_before(code_, at);
      if (call && target_of(code_.instruction_at(*call), *call) == entry) {
        return file_.segments().offset_of(at);
      }
    }
    return std::nullopt;
  }

  std::optional<int32_t> frame_pointer_distance(LinkAddress inside) {
    constexpr size_t kMaxAnswers = 1 << 16;
    if (distances_.size() == kMaxAnswers) distances_.clear();
    const auto [known, is_new] = distances_.try_emplace(inside);
    if (!is_new) return known->second;
    const std::optional<AddressRange> function = function_at(inside);
    return known->second =
               function ? find_frame_pointer_distance(code_, *function, inside) : std::nullopt;
  }

  std::string name_at(LinkAddress address) {
    const std::optional<AddressRange> piece = code_.piece_at(address);
    return piece ? code_.symbols().describe(*piece).name : std::string();
  }

  std::optional<LinkAddress> find_function(std::string_view name) {
    return code_.symbols().address_of(name);
  }

  CallTarget target_of_call_before(LinkAddress address) {
    const std::optional<LinkAddress> at = call_before(code_, address);
    if (!at || code_.instruction_at(*at).flow != Flow::call) return {};
    const LinkAddress target = target_of(code_.instruction_at(*at), *at);
    if (std::optional<std::string> name = code_.import_at(target)) return {{}, std::move(*name)};
    return {file_.segments().offset_of(target), {}};
  }

  std::vector<FileOffset> find_calls(LinkAddress entry, const CallTarget& callee) {
    constexpr size_t kMostFunctions = 8;
    constexpr uint64_t kLongestFunctionBytes = 64 << 10;
    const auto inside = callee.entry ? file_.segments().address_of(*callee.entry) : std::nullopt;
    const AddressRange wanted =
        inside ? function_at(*inside).value_or(AddressRange()) : AddressRange();
    std::vector<FileOffset> returns;
    std::vector<LinkAddress> entries{entry};
    for (size_t index = 0; index < std::min(entries.size(), kMostFunctions); ++index) {
      const AddressRange function = function_at(entries[index]).value_or(AddressRange());
      if (function.size() > kLongestFunctionBytes) continue;
      for (LinkAddress at = function.start; at < function.end;) {
        const Instruction instruction = code_.instruction_at(at);
        const LinkAddress target = target_of(instruction, at);
        at = at + instruction.size;
        const bool is_jump = instruction.flow == Flow::jump || instruction.flow == Flow::branch;
        if (is_jump && !function.contains(target) && std::ranges::count(entries, target) == 0) {
          entries.push_back(target);
        } else if (instruction.flow == Flow::call &&
                   (wanted.contains(target) ||
                    (!callee.import.empty() && code_.import_at(target) == callee.import))) {
          if (const auto offset = file_.segments().offset_of(at - 1))
            returns.push_back(*offset + 1);
        }
      }
    }
    return returns;
  }

  bool can_return_to(LinkAddress address) {
    constexpr size_t kMaxAnswers = 1 << 16;
    if (can_return_to_.size() == kMaxAnswers) can_return_to_.clear();
    const auto [known, is_new] = can_return_to_.try_emplace(address, true);
    if (!is_new || call_before(code_, address)) return known->second;
    // The kernel and makecontext make up return addresses.
    const UnwindRule rule = rule_at(address - 1, true);
    return known->second = rule.kind == UnwindRule::Kind::outermost || is_signal_frame(rule);
  }

  bool may_call_exception_runtime(LinkAddress return_address) {
    const auto [known, is_new] = calls_exception_runtime_.try_emplace(return_address);
    if (!is_new) return known->second;
    const std::optional<LinkAddress> at = call_before(code_, return_address);
    if (!at) return false;
    const Instruction call = code_.instruction_at(*at);
    // Rust, and C++ with -fno-plt, call through the global offset table.
    return known->second = call.flow == Flow::call ? is_exception_runtime(target_of(call, *at))
                                                   : code_.bytes_at(*at).starts_with("\xff\x15");
  }

 private:
  // Where AArch64's vdso has CFI for its signal trampoline, that lacks most registers. And glibc's
  // for clone, which has no frame there, would give the new thread its parent's caller.
  bool is_doubtful(const UnwindRule& rule) const {
    return architecture_ == Architecture::aarch64 &&
           (is_signal_frame(rule) ||
            (rule.kind == UnwindRule::Kind::offsets && rule.frame.cfa_offset == 0));
  }

  bool is_exception_runtime(LinkAddress entry) {
    if (const std::optional<std::string> name = code_.import_at(entry)) {
      return name->starts_with("_Unwind_");
    }
    // Its name may be stripped, but by its middle it has saved the registers that give it away.
    const std::optional<AddressRange> function = cfi_.function_at(entry);
    const auto rule =
        function ? cfi_.rule_at(function->start + function->size() / 2) : std::nullopt;
    return rule && delivers_exceptions(*rule);
  }

  UnwindRule rule_from_code(LinkAddress inside, LinkAddress address, bool is_return_address) {
    const Section* section = file_.code_section_at(inside);
    if (section != nullptr && is_plt(*section)) {
      return plt_rule(read_code(address, address - section->address, is_return_address));
    }
    if (is_entry_code(inside)) return kOutermostRule;
    // This spares a large program its symbols, when all that lacks CFI is the runtime's glue.
    const auto quick = is_return_address ? std::nullopt : finder_.rule_without_calls(address);
    return quick ? *quick : finder_.rule_at(address, is_return_address).value_or(kMissingRule);
  }

  bool is_entry_code(LinkAddress address) {
    const LinkAddress entry = file_.entry_point();
    if (entry.value == 0 || !entry_code(code_, entry).contains(address)) return false;
    // Old linkers give every library an entry point. Only a loader lacks .init.
    return file_.type() == ET_EXEC || file_.find_section(".interp") != nullptr ||
           file_.find_section(".init") == nullptr;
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
    nearby_ = file_.read(address - back, back + kLookAheadBytes);
    if (nearby_.size() < back) return {architecture_, {}, {}, is_return_address};
    const std::string_view code = nearby_;
    return {architecture_, code.substr(0, back), code.substr(back), is_return_address};
  }

  const ElfFile& file_;
  Architecture architecture_;
  GeneralRules general_rules_;
  CfiTables cfi_;
  FileCode code_;
  FrameFinder finder_{code_, general_rules_};
  std::string nearby_;
  absl::flat_hash_map<LinkAddress, std::optional<int32_t>> distances_;
  absl::flat_hash_map<LinkAddress, bool> can_return_to_;
  absl::flat_hash_map<LinkAddress, bool> calls_exception_runtime_;  // by return address
};

UnwindTable::UnwindTable(const ElfFile& file, DebugFileFinder find_debug_file)
    : file_(file), find_debug_file_(std::move(find_debug_file)) {}

UnwindTable::~UnwindTable() = default;

template <typename Answer, typename Question>
Answer UnwindTable::ask(FileOffset offset, Answer otherwise, Question question) {
  const std::optional<LinkAddress> address = file_.segments().address_of(offset);
  const std::optional<Architecture> architecture = architecture_of(file_);
  if (!address || !architecture) return otherwise;
  try {
    if (!source_) source_ = std::make_unique<Source>(file_, *architecture, find_debug_file_);
    return question(*address);
  } catch (const std::bad_alloc&) {
    return otherwise;
  }
}

UnwindRule UnwindTable::rule_at(FileOffset offset, bool is_return_address) {
  if (const auto rule = runtime_ ? runtime_->rule_at({offset, is_return_address}) : std::nullopt) {
    return *rule;
  }
  const auto without_cfi =
      runtime_ ? runtime_->rule_without_cfi({offset, is_return_address}) : std::nullopt;
  return ask(offset - (is_return_address ? 1 : 0), kMissingRule, [&](LinkAddress inside) {
    return source_->rule_at(inside, is_return_address, without_cfi);
  });
}

std::optional<AddressRange> UnwindTable::function_at(FileOffset offset) {
  return ask(offset, std::optional<AddressRange>(),
             [&](LinkAddress address) { return source_->function_at(address); });
}

std::optional<FileOffset> UnwindTable::recent_return_from(const AddressRange& function,
                                                          FileOffset offset) {
  return ask(offset, std::optional<FileOffset>(), [&](LinkAddress address) {
    return source_->recent_return_from(function.start, address);
  });
}

std::optional<int32_t> UnwindTable::frame_pointer_distance(FileOffset offset,
                                                           bool is_return_address) {
  return ask(offset - (is_return_address ? 1 : 0), std::optional<int32_t>(),
             [&](LinkAddress inside) { return source_->frame_pointer_distance(inside); });
}

std::string UnwindTable::name_at(FileOffset offset) {
  return ask(offset, std::string(), [&](LinkAddress address) { return source_->name_at(address); });
}

std::optional<FileOffset> UnwindTable::find_function(std::string_view name) {
  if (file_.segments().all().empty()) return std::nullopt;
  const std::optional<LinkAddress> address =
      ask(file_.segments().all().front().offset, std::optional<LinkAddress>(),
          [&](LinkAddress) { return source_->find_function(name); });
  return address ? file_.segments().offset_of(*address) : std::nullopt;
}

CallTarget UnwindTable::target_of_call_before(FileOffset return_address) {
  return ask(return_address - 1, CallTarget(),
             [&](LinkAddress inside) { return source_->target_of_call_before(inside + 1); });
}

std::vector<FileOffset> UnwindTable::find_calls(FileOffset entry, const CallTarget& callee) {
  return ask(entry, std::vector<FileOffset>(),
             [&](LinkAddress address) { return source_->find_calls(address, callee); });
}

bool UnwindTable::can_return_to(FileOffset offset) {
  return ask(offset - 1, false,
             [&](LinkAddress inside) { return source_->can_return_to(inside + 1); });
}

bool UnwindTable::may_call_exception_runtime(FileOffset return_address) {
  return ask(return_address - 1, false,
             [&](LinkAddress inside) { return source_->may_call_exception_runtime(inside + 1); });
}

}  // namespace op
