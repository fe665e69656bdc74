// An input is the start of a binary, as it is found in an archive or in a process's memory.
#include "daemon/record/system/elf_layout.h"
#include "libop/base/files/files.h"
#include "tests/fuzz/targets/targets.h"

namespace op::fuzz {
namespace {

bool parse_loaded_elf(std::string_view input) {
  const std::optional<ElfLayout> layout = parse_elf_layout(input.substr(0, kElfHeadBytes));
  if (!layout) return false;
  require(!layout->has_code_in(layout->size, 1), "a binary's code lies within it");
  std::string bytes(input);
  undo_loading(bytes, *layout, 0x10);
  require(bytes.size() == input.size(), "mending a copy leaves its size");
  return true;
}

Inputs loaded_elf_seeds() {
  return {read_file("/bin/true")};
}

}  // namespace

const Target kLoadedElf{"loaded_elf", parse_loaded_elf, loaded_elf_seeds};

}  // namespace op::fuzz
