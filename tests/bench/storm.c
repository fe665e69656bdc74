// Benchmark workload: `storm COUNT` runs COUNT processes of a millisecond or two, two at a time.
// `storm 60s` runs them for that long.
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc < 2) {
    for (int step = 0; step < 2000000; ++step) __asm__ volatile("");
    return 0;
  }
  char* unit;
  const long limit = strtol(argv[1], &unit, 10);
  const time_t start = time(NULL);
  for (long started = 0; (*unit == 's' ? time(NULL) - start : started) < limit; ++started) {
    if (started >= 2) wait(NULL);
    if (fork() == 0) _exit(execl(argv[0], argv[0], NULL));
  }
  while (wait(NULL) > 0) continue;
  return 0;
}
