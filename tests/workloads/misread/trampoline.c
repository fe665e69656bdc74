// Calls a function through generated code that keeps no frame pointer, as CPython's -X perf does.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../spin.h"

// sub $8, %rsp; call *%rdi; add $8, %rsp; ret
static const unsigned char code[] = {0x48, 0x83, 0xec, 8, 0xff, 0xd7, 0x48, 0x83, 0xc4, 8, 0xc3};

NOINLINE void spin(void) {
  SPIN(0.4);
}

int main(void) {
  void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  fprintf(map, "%lx %zx trampoline\n", (unsigned long)page, sizeof code);
  if (fclose(map) != 0 || symlink(path, "perf.map") != 0) return 1;
  ((void (*)(void (*)(void)))page)(spin);
  return 0;
}
