// What is read for languages other than C: Go's table, and encoded names.
#include <elf.h>

#include "daemon/runtimes/runtimes.h"
#include "libop/base/byte_reader.h"
#include "libop/elf/go/go_table.h"
#include "libpp/compare/stable_names.h"
#include "libpp/symbolize/demangle.h"
#include "tests/fuzz/targets/targets.h"

namespace op::fuzz {
namespace {

constexpr uint64_t kGoProgramStart = 0x1000;
constexpr uint64_t kGoInputStart = kGoProgramStart + 256;

// A real Go program is too large to mutate well, so an input is the one segment of a small one.
std::string go_program(std::string_view input, uint16_t machine) {
  Elf64_Ehdr header{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                    .e_type = ET_EXEC,
                    .e_machine = machine,
                    .e_version = EV_CURRENT,
                    .e_phoff = sizeof(Elf64_Ehdr),
                    .e_ehsize = sizeof(Elf64_Ehdr),
                    .e_phentsize = sizeof(Elf64_Phdr),
                    .e_phnum = 1};
  const uint64_t size = kGoInputStart - kGoProgramStart + input.size();
  const Elf64_Phdr segment{.p_type = PT_LOAD,
                           .p_flags = PF_R | PF_X,
                           .p_vaddr = kGoProgramStart,
                           .p_filesz = size,
                           .p_memsz = size};
  std::string bytes = std::string(bytes_of(header)).append(bytes_of(segment));
  bytes.append("\4\0\0\0Go\0\0", 8).resize(kGoInputStart - kGoProgramStart);
  return bytes.append(input);
}

bool read_go_program(const ElfFile& file) {
  const std::unique_ptr<GoTable> table = GoTable::open(file);
  const std::unique_ptr<RuntimeRules> rules = read_runtime_rules(file);
  if (!table || !rules) return false;
  bool has_inlined_call = false;
  for (uint64_t offset = 1; offset < 128; offset += 3) {
    const LinkAddress address(kGoProgramStart + offset);
    const CodePlace place{FileOffset(offset), offset % 2 == 0};
    rules->rule_at(place);
    rules->link_at(place);
    rules->skipped_caller(place, place, FileOffset(offset + 8));
    const std::optional<GoFunction> function = table->function_at(address);
    if (!function) continue;
    require(function->range.contains(address), "a function holds its address");
    table->name(*function);
    table->line(*function, address);
    has_inlined_call |= !table->inlined_calls(*function, address).empty();
  }
  return has_inlined_call;
}

bool parse_go_table(std::string_view input) {
  read_go_program(*ElfFile::from_bytes(go_program(input, EM_AARCH64)));
  return read_go_program(*ElfFile::from_bytes(go_program(input, EM_X86_64)));
}

// One function with one inlined call, in the format of Go 1.20.
Inputs go_table_seeds() {
  constexpr uint32_t kNames = 80;
  constexpr uint32_t kFiles = 96;
  constexpr uint32_t kValues = 112;
  constexpr uint32_t kRecords = 128;
  constexpr uint32_t kCalls = 224;
  constexpr uint32_t kModule = 240;
  std::string bytes(kModule + 41 * 8, '\0');
  const auto put = [&](size_t offset, const auto& value) {
    bytes.replace(offset, sizeof(value), bytes_of(value));
  };
  put(0, std::to_array<uint64_t>(
             {0x08010000fffffff1, 1, 1, 0, kNames, kFiles, kFiles + 4, kValues, kRecords}));
  put(kNames, "main.f\0main.g");
  put(kFiles + 4, "a.go");
  put(kValues, std::to_array<uint8_t>({0, 2, 64, 0, 16, 64, 0, 0, 16, 2, 48, 0}));
  put(kRecords, std::to_array<uint32_t>(
                    {0, 12, 64, 0, 0, 0, 0, 1, 1, 4, 3, 0, 7, 4 << 24, 0, 0, 7, ~0U, ~0U, ~0U, 0}));
  put(kCalls, std::to_array<uint32_t>({0, 7, 0, 3}));
  put(kModule, std::to_array({kGoInputStart, kGoInputStart + kNames}));
  put(kModule + 22 * 8, kGoProgramStart);
  put(kModule + 40 * 8, kGoInputStart + kCalls);
  return {bytes};
}

bool parse_symbol_name(std::string_view input) {
  require(without_serial_numbers(without_clone_suffixes(input)).size() <= input.size(),
          "a stable name is no longer than its symbol");
  bool is_decoded = false;
  for (const Language language : {Language::unknown, Language::ada, Language::fortran, Language::go,
                                  Language::haskell, Language::ocaml}) {
    is_decoded |= demangle(input, Demangling::smart, language) != input;
    demangle(input, Demangling::brief, language);
  }
  return is_decoded;
}

Inputs symbol_name_seeds() {
  return {"_ZN1r13gr$uf6$$udf$e17h0558957485514aecE.llvm.1",
          "a__cafUe9__B_1__Oadd__2_1Xn.isra.0",
          "__solver.impl_MOD_helper",
          "master.0.free_",
          "yaml%2ev3.F.abi0",
          "base_M_Z3Tz3bbU_con_info",
          "camlStdlib__list__$3e_1",
          "camlFib$$$5e_2"};
}

}  // namespace

const Target kGoTable{"go_table", parse_go_table, go_table_seeds};
const Target kSymbolNames{"symbol_names", parse_symbol_name, symbol_name_seeds};

}  // namespace op::fuzz
