// An input is a binary, of which everything is read that a recorder or a report reads itself.
#include <elf.h>
#include <sys/mman.h>

#include "daemon/unwind/unwind_table.h"
#include "libop/elf/debug_files.h"
#include "libop/elf/identity.h"
#include "libop/elf/section_contents.h"
#include "libop/elf/symbols/symbol_table.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::fuzz {
namespace {

// Gives whether any address had a name.
bool read_binary(const ElfFile& file) {
  constexpr uint64_t kLimit = 1 << 20;
  require(matches(file, identify(file)), "a file is the build that it is");
  debug_link_name(file);
  read_alt_link(file);
  extract_debug_sections(file, {"info", "line"}, kLimit);

  std::vector<LinkAddress> addresses = {file.entry_point()};
  for (const Section& section : file.sections()) {
    if (!section.is_code() || addresses.size() > 32) continue;
    for (uint64_t i = 0; i < 6; ++i) addresses.push_back(section.address + section.size / 6 * i);
  }
  SymbolTable symbols(file, nullptr, kLimit);
  UnwindTable rules(file);
  bool has_name = false;
  for (const LinkAddress address : addresses) {
    if (const std::optional<AddressRange> piece = symbols.piece_at(address)) {
      const CodeSymbol symbol = symbols.describe(*piece);
      require(piece->contains(address) && !symbol.ranges.empty(), "a function holds its address");
      has_name |= !symbol.name.empty();
    }
    if (const std::optional<FileOffset> offset = file.segments().offset_of(address)) {
      require(rules.rule_at(*offset, address.value % 2 == 1).is_set(), "there is always a rule");
    }
  }
  return has_name;
}

// libelf takes one path for a file and another for bytes in memory.
bool parse_elf(std::string_view input) {
  UniqueFd fd(memfd_create("binary", MFD_CLOEXEC));
  write_all(fd.get(), input, "a file in memory");
  const std::unique_ptr<ElfFile> in_memory = ElfFile::from_bytes(std::string(input));
  if (in_memory) read_binary(*in_memory);
  const std::unique_ptr<ElfFile> file = ElfFile::open(std::move(fd));
  return file && read_binary(*file);
}

Inputs elf_seeds() {
  const test::TempDir directory;
  write_file(directory / "a.c",
             "int far(int); __attribute__((cold)) void rare(void);\n"
             "int near(int x) { if (x < 0) { rare(); rare(); } return far(x) + 1; }\n");
  test::run_ok({"sh", "-ec", R"(
      link="gcc -O2 -fPIC -shared -nostdlib -Wl,--build-id,-z,noseparate-code,-z,norelro"
      gcc -O2 -c -g1 -fdebug-prefix-map="$PWD"=. a.c -o module
      $link -g1 -gz -fdebug-prefix-map="$PWD"=. -Wl,-z,max-page-size=16 a.c -o library
      $link -fno-asynchronous-unwind-tables -Wl,-z,max-page-size=16 a.c -o no_cfi
      xz -0 -k no_cfi
      objcopy -S --add-section .gnu_debugdata=no_cfi.xz --add-gnu-debuglink=library no_cfi mini
      objcopy --only-keep-debug library debug_file)"},
               {.directory = directory.path()});
  Inputs seeds;
  for (const char* name : {"module", "library", "no_cfi", "mini", "debug_file"}) {
    seeds.push_back(read_file(directory / name));
  }
  // Without a section table.
  seeds.push_back(seeds[1]);
  const bool wide = seeds.back()[EI_CLASS] == ELFCLASS64;
  seeds.back().replace(wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff), 4, 4,
                       '\0');
  seeds.back().replace(wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum), 4, 4,
                       '\0');
  return seeds;
}

}  // namespace

const Target kElf{"elf", parse_elf, elf_seeds};

}  // namespace op::fuzz
