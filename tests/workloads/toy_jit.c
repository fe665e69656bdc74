// A small JIT compiler that does what its arguments say. It prints its pid first.
// usage: toy_jit STEP...
//   agent, dump, map   from now on describe code through libopagent, ./jit-PID.dump or a perf map
//   buffer             hold back what goes to the last two until exit
//   load:SLOT:NAME     compile a function; its loop is line 2 of ./toy.src
//   move:SLOT:FROM     move one (dump only)
//   unload:SLOT        withdraw one (agent only)
//   run:SLOT:SECONDS   spend CPU time in it
//   call:SLOT:SECONDS  spend CPU time in native_helper, called by it
//   share              from now on put code in memory that children share
//   fork ... exit      a child does the steps in between, once its parent has reached `join`
//   join               let the child run, and wait for it
//   half               leave half a record at the end of the files
//   wait               print "waiting", and wait for SIGUSR1
#define _GNU_SOURCE
#include <opagent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

// void function(long turns, void (*then)(void)), with a frame pointer.
#if defined(__x86_64__)
static const unsigned char kCode[] = {0x55, 0x48, 0x89, 0xe5,        // push rbp; mov rbp, rsp
                                      0x48, 0xff, 0xcf, 0x75, 0xfb,  // dec rdi; jnz
                                      0xff, 0xd6, 0x5d, 0xc3};       // call rsi; pop rbp; ret
enum { kLoopStart = 4, kLoopEnd = 9 };
#else
static const uint32_t kCode[] = {0xa9bf7bfd, 0x910003fd,               // stp; mov x29, sp
                                 0xf1000400, 0x54ffffe1,               // subs; b.ne
                                 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};  // blr x1; ldp; ret
enum { kLoopStart = 8, kLoopEnd = 16 };
#endif
typedef void (*Function)(long, void (*)(void));

static char* memory;
static op_agent_t agent;
static FILE* dump;
static FILE* map;
static uint64_t indexes[16];
static double helper_seconds;

static char* slot_address(int slot) {
  return memory + 256 * slot;
}

static uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static void put32(uint32_t value) {
  fwrite(&value, sizeof value, 1, dump);
}

static void put64(uint64_t value) {
  fwrite(&value, sizeof value, 1, dump);
}

static void begin_record(uint32_t type, size_t body_size, const char* address) {
  put32(type), put32(16 + body_size), put64(now_ns());
  put32(getpid()), put32(getpid()), put64((uintptr_t)address);
}

static FILE* create(const char* pattern) {
  char path[64];
  snprintf(path, sizeof path, pattern, getpid());
  unlink(path);
  FILE* file = fopen(path, "w+");
  if (file == NULL) perror(path), exit(1);
  return file;
}

static void open_dump(void) {
  dump = create("jit-%d.dump");
  put32(0x4a695444), put32(1), put32(40), put32(0), put32(0), put32(getpid());
  put64(now_ns()), put64(0);
  mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
}

static char* place(int slot) {
  char* code = memcpy(slot_address(slot), kCode, sizeof kCode);
  __builtin___clear_cache(code, code + sizeof kCode);
  return code;
}

static void load(int slot, const char* name) {
  static uint64_t next_index;
  char* code = place(slot);
  const uintptr_t start = (uintptr_t)code;
  if (agent != NULL) {
    char* source = realpath("toy.src", NULL);
    const struct debug_line_info lines[] = {
        {start, 1, source}, {start + kLoopStart, 2, source}, {start + kLoopEnd, 3, source}};
    if (op_write_native_code(agent, name, start, code, sizeof kCode) != 0 ||
        op_write_debug_line_info(agent, code, source != NULL ? 3 : 0, lines) != 0) {
      perror("libopagent"), exit(1);
    }
    free(source);
  }
  if (dump != NULL) {
    begin_record(0, 40 + strlen(name) + 1 + sizeof kCode, code);
    put64(start), put64(sizeof kCode), put64(indexes[slot] = ++next_index);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(code, sizeof kCode, 1, dump);
  }
  if (map != NULL) fprintf(map, "%lx %zx %s\n", (unsigned long)start, sizeof kCode, name);
}

static void move(int slot, int from) {
  begin_record(1, 48, place(slot));
  put64((uintptr_t)slot_address(from)), put64((uintptr_t)slot_address(slot));
  put64(sizeof kCode), put64(indexes[slot] = indexes[from]);
}

NOINLINE void native_helper(void) {
  if (helper_seconds > 0) SPIN(helper_seconds);
}

NOINLINE void enter_jit(int slot, double seconds, double in_helper) {
  const double end = thread_seconds() + seconds;
  helper_seconds = in_helper;
  do {
    ((Function)slot_address(slot))(500000, native_helper);
  } while (thread_seconds() < end);
}

static void wait_for_signal(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  sigprocmask(SIG_BLOCK, &set, NULL);
  dprintf(1, "waiting\n");
  while (sigwaitinfo(&set, NULL) < 0) continue;
}

static int gate[2];

// Gives whether this is the parent.
static int fork_child(void) {
  char nothing;
  if (pipe(gate) != 0 || fork() != 0) return 1;
  close(gate[1]);
  return read(gate[0], &nothing, 1) > 0;
}

static char* map_memory(int sharing) {
  return mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, sharing | MAP_ANONYMOUS, -1, 0);
}

int main(int argc, char** argv) {
  memory = map_memory(MAP_PRIVATE);
  dprintf(1, "%d\n", getpid());
  int buffered = 0;
  for (int i = 1; i < argc; ++i) {
    char step[16] = "", text[64] = "";
    int slot = 0;
    sscanf(argv[i], "%15[a-z]:%d:%63[^\n]", step, &slot, text);
    if (!strcmp(step, "agent") && (agent = op_open_agent()) == NULL) return perror("agent"), 1;
    if (!strcmp(step, "dump")) open_dump();
    if (!strcmp(step, "map")) map = create("/tmp/perf-%d.map");
    if (!strcmp(step, "buffer")) buffered = 1;
    if (!strcmp(step, "load")) load(slot, text);
    if (!strcmp(step, "move")) move(slot, atoi(text));
    if (!strcmp(step, "unload")) op_unload_native_code(agent, (uintptr_t)slot_address(slot));
    if (!strcmp(step, "run")) enter_jit(slot, atof(text), 0);
    if (!strcmp(step, "call")) enter_jit(slot, 0, atof(text));
    if (!strcmp(step, "half") && dump != NULL) begin_record(0, 100, memory);
    if (!strcmp(step, "half") && map != NULL)
      fprintf(map, "%lx 100 cut_sho", (unsigned long)memory);
    if (!strcmp(step, "share")) memory = map_memory(MAP_SHARED);
    if (!strcmp(step, "exit")) exit(0);
    if (!strcmp(step, "join")) close(gate[1]), wait(NULL);
    if (!strcmp(step, "fork") && fork_child()) {
      while (strcmp(argv[i], "exit")) ++i;
    }
    if (!strcmp(step, "wait")) wait_for_signal();
    if (!buffered) fflush(NULL);
  }
  return agent != NULL && op_close_agent(agent) != 0;
}
