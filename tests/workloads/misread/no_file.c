// Runs a binary from somewhere other than an ordinary file.
// usage: no_file exec|load|load-and-close memfd|shm|tmpfile|unlinked|renamed BINARY
//        no_file member OFFSET ARCHIVE
// A library has a function `run`; a member's entry point needs no relocation.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

static int create(const char* place) {
  if (!strcmp(place, "memfd")) return memfd_create("payload", 0);
  if (!strcmp(place, "tmpfile")) return open(".", O_TMPFILE | O_RDWR, 0700);
  char path[64];
  snprintf(path, sizeof path, "%s/payload-%d", strcmp(place, "shm") ? "." : "/dev/shm", getpid());
  const int fd = open(path, O_CREAT | O_EXCL | O_RDWR, 0700);
  if (strcmp(place, "renamed")) unlink(path);
  return fd;
}

// A file that is open for writing cannot be executed.
static int copy_to(const char* place, const char* binary) {
  const int to = create(place), from = open(binary, O_RDONLY);
  while (sendfile(to, from, NULL, 1 << 20) > 0) continue;
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", to);
  const int reader = open(path, O_RDONLY | O_CLOEXEC);
  close(to);
  close(from);
  return reader;
}

// As Android loads a library from an APK.
static int run_member(long offset, const char* archive) {
  const int fd = open(archive, O_RDONLY);
  const long page = getpagesize();
  const ElfW(Ehdr)* header = mmap(NULL, page, PROT_READ, MAP_PRIVATE, fd, offset);
  const ElfW(Phdr)* parts = (const void*)((const char*)header + header->e_phoff);
  char* base = mmap(NULL, 1 << 22, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (const ElfW(Phdr)* part = parts; part < parts + header->e_phnum; ++part) {
    if (part->p_type != PT_LOAD) continue;
    const long slack = part->p_vaddr % page;
    mmap(base + part->p_vaddr - slack, part->p_filesz + slack,
         PROT_READ | (part->p_flags & PF_X ? PROT_EXEC : 0), MAP_PRIVATE | MAP_FIXED, fd,
         offset + part->p_offset - slack);
  }
  while (clock() < CLOCKS_PER_SEC * 0.4) ((void (*)(void))(base + header->e_entry))();
  return 0;
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  if (!strcmp(argv[1], "member")) return run_member(atol(argv[2]), argv[3]);
  const int fd = copy_to(argv[2], argv[3]);
  if (!strcmp(argv[1], "exec")) return fexecve(fd, argv + 3, environ), perror("exec"), 1;
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  void* library = dlopen(path, RTLD_NOW);
  if (library == NULL) return puts(dlerror()), 1;
  snprintf(path, sizeof path, "payload-%d", getpid());
  if (!strcmp(argv[2], "renamed")) rename(path, "elsewhere");
  if (!strcmp(argv[1], "load-and-close")) close(fd);
  return ((int (*)(void))dlsym(library, "run"))();
}
