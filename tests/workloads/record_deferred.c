// Samples a command with deferred call chains (Linux 6.19), which Debian's perf cannot ask for, and
// writes a perf.data in the pipe form. Exits 77 if the kernel refuses.
// usage: record_deferred FILE COMMAND...
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RING_BYTES = 256 << 10, DEFER_CALLCHAIN_BIT = 38, DEFER_OUTPUT_BIT = 39, OWN_ATTR = 64 };

int main(int argc, char** argv) {
  int gate[2];
  char byte = 0;
  if (argc < 3 || pipe(gate) != 0) return 1;
  const pid_t child = fork();
  if (child == 0) {
    close(gate[1]);
    if (read(gate[0], &byte, 1) == 1) execvp(argv[2], argv + 2);
    _exit(127);
  }

  union {
    struct perf_event_attr attr;
    uint64_t words[6];  // the last holds the flags
  } event = {.attr = {.type = PERF_TYPE_SOFTWARE, .size = sizeof event, .sample_period = 1000000}};
  struct perf_event_attr* attr = &event.attr;
  attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
  attr->disabled = attr->enable_on_exec = attr->sample_id_all = 1;
  attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
  attr->exclude_kernel = geteuid() != 0;
  event.words[5] |= 1ULL << DEFER_CALLCHAIN_BIT | 1ULL << DEFER_OUTPUT_BIT;
  const int fd = (int)syscall(SYS_perf_event_open, attr, child, -1, -1, 0);
  if (fd < 0) return 77;
  const size_t page = (size_t)getpagesize();
  struct perf_event_mmap_page* ring =
      mmap(NULL, page + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  FILE* file = fopen(argv[1], "w");
  if (ring == MAP_FAILED || file == NULL || write(gate[1], &byte, 1) != 1) return 1;
  waitpid(child, NULL, 0);

  const uint64_t header_bytes = 16;
  const struct perf_event_header own = {OWN_ATTR, 0, sizeof own + sizeof event};
  fputs("PERFILE2", file);
  fwrite(&header_bytes, sizeof header_bytes, 1, file);
  fwrite(&own, sizeof own, 1, file);
  fwrite(&event, sizeof event, 1, file);
  fwrite((char*)ring + page, 1, ring->data_head, file);  // nothing was read, so it has not wrapped
  return fclose(file) != 0;
}
