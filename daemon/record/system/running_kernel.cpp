#include "daemon/record/system/running_kernel.h"

#include <unistd.h>

#include <algorithm>

#include "daemon/record/system/kernel_symbols.h"
#include "daemon/sources/proc/words.h"
#include "libop/base/text.h"
#include "libop/elf/elf_file.h"

namespace op {

// The kernel formats this file as it is read, so stopping early saves nearly all of its cost.
RuntimeAddress running_kernel_base(const Path& root) {
  const UniqueFd file = open_regular(root / "proc/kallsyms");
  std::string text;
  std::string piece(4096, '\0');
  for (ssize_t size = 0;
       text.size() < (1 << 18) && (size = read(file.get(), piece.data(), piece.size())) > 0;) {
    text.append(piece, 0, static_cast<size_t>(size));
    const auto base = parse_kernel_base(std::string_view(text).substr(0, text.rfind('\n') + 1));
    if (base) return *base;
  }
  return {};
}

std::string running_kernel_build_id(const Path& root) {
  return build_id_in_notes(try_read_file(root / "sys/kernel/notes").value_or(""));
}

std::vector<LoadedModule> loaded_modules(const Path& root) {
  const std::string list = try_read_file(root / "proc/modules").value_or("");
  std::vector<LoadedModule> modules;
  for (std::string_view text = list; !text.empty();) {
    std::string_view line = take_until(text, '\n');
    const std::string_view name = take_word(line);
    const auto size = parse_number(take_word(line));
    for (int skipped = 0; skipped < 3; ++skipped) take_word(line);  // count, users and state
    const uint64_t start = parse_decimal_or_hex(take_word(line)).value_or(0);
    if (size && start != 0) modules.push_back({std::string(name), RuntimeAddress(start), *size});
  }
  std::sort(modules.begin(), modules.end(),
            [](const LoadedModule& a, const LoadedModule& b) { return a.start < b.start; });
  return modules;
}

std::string module_build_id(const Path& root, const std::string& name) {
  return build_id_in_notes(
      try_read_file(root / "sys/module" / name / "notes/.note.gnu.build-id").value_or(""));
}

}  // namespace op
