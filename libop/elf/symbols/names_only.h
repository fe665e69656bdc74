#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libop/elf/elf_file.h"

namespace op {

// A debug file that has only what names a binary's functions: `headers`, followed by the contents
// of `sections`.
struct NamesOnlyFile {
  std::string headers;
  std::vector<const Section*> sections;
};

// `file` is the binary or its debug file. Nothing if it has no table of sections.
std::optional<NamesOnlyFile> plan_names_only_file(const ElfFile& file);

}  // namespace op
