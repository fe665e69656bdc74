// Spends 0.4 s in machine code that is in no binary.
// usage: raw_code twice file|unlinked|memfd    written through one view, run through another, and
//                                              named generated_loop in a perf map
//        raw_code many file|unlinked|memfd     one page of a file, mapped 10,000 times
//        raw_code arena private|shared         an arena that grows by 2,000 single pages
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { kCodeBytes = 128, kViews = 10000, kArenaPages = 2000 };
typedef void (*Loop)(int);

__attribute__((noipa)) static void model(int turns) {
  for (volatile int i = 0; i < turns; i++) continue;
}

static void write_code(char* to) {
  memcpy(to, model, kCodeBytes);
  __builtin___clear_cache(to, to + kCodeBytes);
}

static int grow_arena(int sharing, size_t page) {
  char* arena = mmap(NULL, kArenaPages * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const clock_t start = clock();
  for (long i = 0; i < kArenaPages; i++) {
    char* code = arena + i * page;
    mmap(code, page, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    write_code(code);
    mprotect(code, page, PROT_READ | PROT_EXEC);
    while (clock() - start < CLOCKS_PER_SEC * 0.4 * i / kArenaPages) ((Loop)code)(50000);
  }
  return 0;
}

static int describe(const void* code) {
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  fprintf(map, "%lx %x generated_loop\n", (unsigned long)code, kCodeBytes);
  return fclose(map) || symlink(path, "perf.map");
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const size_t page = getpagesize();
  if (!strcmp(argv[1], "arena")) {
    return grow_arena(strcmp(argv[2], "shared") ? MAP_PRIVATE : MAP_SHARED, page);
  }
  const int fd = strcmp(argv[2], "memfd") ? open("code-cache", O_RDWR | O_CREAT, 0600)
                                          : memfd_create("code-cache", 0);
  if (!strcmp(argv[2], "unlinked")) unlink("code-cache");
  if (ftruncate(fd, page)) return 1;
  static char* views[kViews];
  const int count = strcmp(argv[1], "many") ? 1 : kViews;
  for (int i = 0; i < count; i++) {
    views[i] = mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
    if (i % 250 == 249) usleep(5000);  // a burst would overflow the profiler's buffer
  }
  write_code(mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
  close(fd);
  if (count == 1 && describe(views[0])) return 1;
  const clock_t end = clock() + CLOCKS_PER_SEC * 0.4;
  for (long i = 0; clock() < end; i++) ((Loop)views[i * 7 % count])(200000);
  return 0;
}
