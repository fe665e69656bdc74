#pragma once

#include <memory>

#include "daemon/unwind/runtime_rules.h"
#include "libop/elf/elf_file.h"

namespace op {

// A language whose stacks CFI alone does not describe.
struct Runtime {
  bool (*recognizes)(const ElfFile& file);
  // Null if they cannot be read. `file` must outlive them.
  std::unique_ptr<RuntimeRules> (*read_rules)(const ElfFile& file);
  // Its callers may be on another stack than the one that the kernel copies.
  bool changes_stacks = false;
};

// Null for an ordinary binary.
std::unique_ptr<RuntimeRules> read_runtime_rules(const ElfFile& file);

// Whether the program at `path` needs the kernel's chain of frame pointers for whole stacks.
bool changes_stacks(const Path& path);

}  // namespace op
