#pragma once

#include <span>
#include <vector>

#include "libop/elf/elf_file.h"

namespace op {

// Stand-ins for the sections of a file that has no table of them, as sstrip leaves it: one for each
// segment of code, and those that the dynamic linker finds through the program headers.
std::vector<Section> sections_from_segments(const ElfFile& file,
                                            std::span<const ProgramHeader> headers);

}  // namespace op
