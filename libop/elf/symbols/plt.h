#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "libop/elf/elf_file.h"

namespace op {

// A stub that jumps to a function of another image, or to the chosen version of an ifunc.
struct PltStub {
  AddressRange range;
  std::string_view target;              // lasts as long as the file; empty for an ifunc
  std::optional<LinkAddress> resolver;  // of an ifunc
};

// .plt, .plt.sec, .plt.got and .iplt.
bool is_plt(const Section& section);

// The sections of stubs. In a file without a section table they are found by their code.
std::vector<Section> find_plt_sections(const ElfFile& file, uint64_t limit);

// By address. Stubs are not in the order of their relocations, so each one's code is decoded.
// Empty if that takes more than `limit` bytes of the file.
std::vector<PltStub> read_plt_stubs(const ElfFile& file, std::span<const Section> sections,
                                    uint64_t limit);

}  // namespace op
