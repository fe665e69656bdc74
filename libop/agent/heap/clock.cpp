#include "clock.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <ctime>
#include <span>

namespace op::heap {
namespace {

int clock_by_system_call(clockid_t clock, timespec* time) {
  return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
}

constinit auto read_clock = clock_by_system_call;

}  // namespace

void find_clock() {
  const uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
  if (vdso == 0) return;
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(vdso);
  const std::span sections(reinterpret_cast<const Elf64_Shdr*>(vdso + header.e_shoff),
                           header.e_shnum);
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_DYNSYM) continue;
    const auto* names = reinterpret_cast<const char*>(vdso + sections[table.sh_link].sh_offset);
    for (const Elf64_Sym& symbol : std::span(reinterpret_cast<Elf64_Sym*>(vdso + table.sh_offset),
                                             table.sh_size / sizeof(Elf64_Sym))) {
      const char* name = names + symbol.st_name;
      if (std::strcmp(name, "__vdso_clock_gettime") != 0 &&
          std::strcmp(name, "__kernel_clock_gettime") != 0) {
        continue;
      }
      const uintptr_t base = vdso + table.sh_offset - table.sh_addr;
      read_clock = reinterpret_cast<decltype(read_clock)>(base + symbol.st_value);
    }
  }
}

uint64_t now_ns() {
  timespec time;
  read_clock(CLOCK_MONOTONIC, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

}  // namespace op::heap
