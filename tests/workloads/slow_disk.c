// Preloaded into a recorder: the first read of a file whose path holds "slow" takes a second.
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread(int fd, void* bytes, size_t size, off_t offset) {
  static int has_stalled;
  char link[64], path[4096] = {0};
  snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
  if (!has_stalled && readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, "/slow")) {
    has_stalled = 1;
    fputs("the disk stalls\n", stderr);
    sleep(1);
  }
  return syscall(SYS_pread64, fd, bytes, size, offset);
}

ssize_t pread64(int fd, void* bytes, size_t size, off64_t offset) {
  return pread(fd, bytes, size, offset);
}
