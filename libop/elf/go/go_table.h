#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libop/elf/go/go_module.h"

namespace op {

struct GoFunction {
  AddressRange range;
  LinkAddress record;  // its entry in the table
};

struct GoLine {
  std::string file;  // empty if unknown
  uint32_t line = 0;
};

struct GoInlinedCall {
  std::string callee;
  uint32_t declared_line = 0;  // known from Go 1.20
  GoLine call_site;
};

// A run of instructions during which a function holds the same number of bytes on the stack.
struct GoFrameSize {
  LinkAddress since;
  int32_t bytes = 0;  // without a return address that a call has pushed
};

// The table from which Go's runtime prints tracebacks (.gopclntab), and which stripping therefore
// keeps. It reads the formats of Go 1.2 and later, piece by piece, for one thread at a time.
class GoTable {
 public:
  // Null unless `file`, which must outlive it, has a sound table.
  static std::unique_ptr<GoTable> open(const ElfFile& file);
  GoTable(const ElfFile& file, const GoModule& module) : memory_(file), module_(module) {}

  std::optional<GoFunction> function_at(LinkAddress address);
  std::optional<GoFunction> function_named(std::string_view name);  // by a search of them all
  std::string name(const GoFunction& function);

  // The assembler saw it set the stack pointer in a way that frame_size() does not follow.
  // Nothing before Go 1.17 is marked.
  bool writes_stack_pointer(const GoFunction& function);
  // Nothing for C code that Go's linker has placed among its own.
  std::optional<GoFrameSize> frame_size(const GoFunction& function, LinkAddress address);
  // Where it first has anything on the stack.
  std::optional<GoFrameSize> first_frame(const GoFunction& function);

  GoLine line(const GoFunction& function, LinkAddress address);
  // Outermost first.
  std::vector<GoInlinedCall> inlined_calls(const GoFunction& function, LinkAddress address);

 private:
  // The 32-bit fields that follow a function's entry address.
  enum class Field : uint8_t { name = 0, frames = 3, files, lines, table_count, unit };
  struct Run {
    AddressRange range;
    int32_t value = 0;
  };
  struct InlineTree {
    LinkAddress calls;
    uint32_t indexes = 0;  // the table that gives each instruction's call
    bool has_parent_addresses = true;
  };

  LinkAddress entry_of(uint64_t index);
  std::optional<GoFunction> function_numbered(uint64_t index);
  LinkAddress place_of(const GoFunction& function, Field field) const;
  uint32_t field(const GoFunction& function, Field field);
  LinkAddress last_field(const GoFunction& function) const;
  template <typename Wanted>
  std::optional<Run> find_run(const GoFunction& function, uint32_t table, Wanted wanted);
  std::optional<Run> run_at(const GoFunction& function, uint32_t table, LinkAddress address);
  std::string file_name(const GoFunction& function, uint32_t number);
  std::optional<InlineTree> inline_tree(const GoFunction& function);

  LoadedBytes memory_;
  GoModule module_;
};

}  // namespace op
