#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/unwind/registers.h"
#include "daemon/unwind/runtime_rules.h"
#include "daemon/unwind/unwind_rule.h"
#include "libop/elf/elf_file.h"

namespace op {

// Gives the binary's separate debug file, or null. It is asked once at most.
using DebugFileFinder = std::function<std::unique_ptr<ElfFile>()>;

// Nothing if its code cannot be unwound here.
std::optional<Architecture> architecture_of(const ElfFile& file);

// What a call leads to. Both are empty if it goes through a pointer.
struct CallTarget {
  std::optional<FileOffset> entry;  // in the same binary
  std::string import;               // the name of a function that the loader finds
};

// Makes the rules of one image, for one thread at a time. It reads nothing until the first rule is
// asked for. A rule costs microseconds and may need the disk, so callers keep what they get.
class UnwindTable {
 public:
  // `file` must outlive it.
  explicit UnwindTable(const ElfFile& file, DebugFileFinder find_debug_file = {});
  ~UnwindTable();

  // Its rules then come before the table's own.
  void set_runtime(std::unique_ptr<RuntimeRules> runtime) { runtime_ = std::move(runtime); }
  RuntimeRules* runtime() const { return runtime_.get(); }

  // Pass a return address as it is, not minus one. Never gives an unset rule, and never throws.
  UnwindRule rule_at(FileOffset offset, bool is_return_address);

  // The function, or the piece of one, that holds `offset`.
  std::optional<AddressRange> function_at(FileOffset offset);
  // Where `function` returned to, if a call of it comes just before `offset` in the same function.
  std::optional<FileOffset> recent_return_from(const AddressRange& function, FileOffset offset);

  // How far above the stack pointer the frame pointer is there, if the function's instructions fix
  // that. Its answers are kept.
  std::optional<int32_t> frame_pointer_distance(FileOffset offset, bool is_return_address);

  // From the binary's own symbols; empty if they do not tell.
  std::string name_at(FileOffset offset);
  std::optional<FileOffset> find_function(std::string_view name);

  CallTarget target_of_call_before(FileOffset return_address);
  // The return addresses of the calls of `callee`, whose entry may be any place inside it, in the
  // function at `entry` and in those that it jumps to.
  std::vector<FileOffset> find_calls(FileOffset entry, const CallTarget& callee);

  // Whether a call ends here, or it is otherwise a place that functions return to. Its answers are
  // kept. Never throws.
  bool can_return_to(FileOffset offset);

  // Whether the call that returns here may be to a function that delivers exceptions; see
  // GeneralRule. Its answers are kept. Never throws.
  bool may_call_exception_runtime(FileOffset return_address);

 private:
  class Source;
  template <typename Answer, typename Question>
  Answer ask(FileOffset offset, Answer otherwise, Question question);

  const ElfFile& file_;
  DebugFileFinder find_debug_file_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<RuntimeRules> runtime_;
};

}  // namespace op
