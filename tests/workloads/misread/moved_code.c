// Maps other memory over code from a file, and runs what it puts there.
// usage: moved_code anonymous|writable|memfd   the same code, as for huge pages
//        moved_code attach                     the same; then prints "moved" and runs until killed
//        moved_code other                      different code
//        moved_code unloaded LIBRARY           different code, where the library's `spin` was
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// Each in a page of its own, away from the code that moves it.
__attribute__((noipa, section("hot"), aligned(65536))) void spin(void) {
  for (volatile int i = 0; i < 1000000; i++) continue;
}

__attribute__((noipa, section("spare"), aligned(65536))) void other(void) {
  for (volatile long i = 2000000; i > 0; i -= 2) continue;
}

int main(int argc, char** argv) {
  const char* how = argv[1];
  const size_t size = getpagesize();
  char* code = (char*)spin;
  if (argc > 2) {
    void* library = dlopen(argv[2], RTLD_NOW);
    code = dlsym(library, "spin");
    dlclose(library);
  }
  char* page = code - (uintptr_t)code % size;
  char saved[size];
  memset(saved, 0, size);
  const int is_other = argc > 2 || !strcmp(how, "other");
  memcpy(saved + (code - page), is_other ? (char*)other : code, is_other ? 128 : size);

  if (!strcmp(how, "memfd")) {
    const int fd = memfd_create("huge", 0);
    if (write(fd, saved, size) < 0) return 1;
    mmap(page, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0);
  } else {
    const int early = strcmp(how, "writable") ? 0 : PROT_EXEC;
    mmap(page, size, PROT_READ | PROT_WRITE | early, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
         0);
    // Long enough for a profiler to look while the page is still blank.
    while (early && clock() < CLOCKS_PER_SEC * 0.005) continue;
    if (early) usleep(150000);
    memcpy(page, saved, size);
    if (!early) mprotect(page, size, PROT_READ | PROT_EXEC);
  }
  __builtin___clear_cache(page, page + size);
  const int is_endless = !strcmp(how, "attach");
  if (is_endless) dprintf(1, "moved\n");
  while (is_endless || clock() < CLOCKS_PER_SEC * 0.4) ((void (*)(void))code)();
  return 0;
}
