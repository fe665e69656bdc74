#include "process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "clock.h"
#include "lanes.h"
#include "sampled_blocks.h"
#include "sampling.h"

namespace op::heap {
namespace {

constinit std::atomic<int32_t> pid_without_recorder = 0;
constinit Totals unread_totals{};
constinit size_t early_bytes_used = 0;
constinit bool has_sought_recorder = false;

void* early_malloc(size_t size) {
  constexpr size_t kAlignment = 16;
  if (size >= early_memory.size() - early_bytes_used) return nullptr;
  void* block = &early_memory[early_bytes_used];
  early_bytes_used += size / kAlignment * kAlignment + kAlignment;
  return block;
}

void* early_calloc(size_t count, size_t size) {
  return __builtin_mul_overflow(count, size, &size) ? nullptr : early_malloc(size);
}

void* early_realloc(void* block, size_t size) {
  return block == nullptr ? early_malloc(size) : nullptr;
}

void first_free(void* block) {
  if (block != nullptr && prepare_thread()) next.free(block);
}

void* early_mmap(void* wanted, size_t size, int protection, int flags, int fd, off_t offset) {
  return reinterpret_cast<void*>(syscall(SYS_mmap, wanted, size, protection, flags, fd, offset));
}

int early_munmap(void* start, size_t size) {
  return static_cast<int>(syscall(SYS_munmap, start, size));
}

void* early_mremap(void* start, size_t size, size_t new_size, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  void* wanted = va_arg(rest, void*);
  va_end(rest);
  return reinterpret_cast<void*>(syscall(SYS_mremap, start, size, new_size, flags, wanted));
}

template <typename Function>
void find_next(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

void find_next_functions() {
  process.is_held = dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr;
  NextFunctions found{};
  find_next(found.pvalloc, "pvalloc");
  find_next(found.valloc, "valloc");
  find_next(found.calloc, "calloc");
  find_next(found.realloc, "realloc");
  find_next(found.free, "free");
  find_next(found.memalign, "memalign");
  find_next(found.aligned_alloc, "aligned_alloc");
  find_next(found.posix_memalign, "posix_memalign");
  find_next(found.mmap, "mmap");
  find_next(found.munmap, "munmap");
  find_next(found.mremap, "mremap");
  find_next(found.malloc, "malloc");  // a success leaves nothing for the program's dlerror()
  next = found;
  process.allocator = object_at(reinterpret_cast<void*>(next.malloc));
  process.first_thread = pthread_self();
  process.has_next_functions = true;
}

// The kernel gives the maker's pid as the asker's namespace has it. Pids from another namespace
// would mean nothing to the recorder.
bool is_in_namespace_of(const Exchange& exchange, int segment) {
  shmid_ds status{};
  return shmctl(segment, IPC_STAT, &status) == 0 && status.shm_segsz == sizeof(Exchange) &&
         status.shm_cpid == exchange.recorder_pid;
}

bool has_clock_of(const Exchange& exchange) {
  struct stat status {};
  return syscall(SYS_newfstatat, AT_FDCWD, kTimeNamespaceFile, &status, 0) != 0 ||
         status.st_ino == exchange.time_namespace;
}

constinit int exchange_segment = -1;

// Not by getenv, which bash and others replace with one that allocates.
Exchange* attach_exchange() {
  constexpr size_t kNameBytes = sizeof(kExchangeVariable) - 1;
  char** entry = environ;
  while (*entry != nullptr && (std::strncmp(*entry, kExchangeVariable, kNameBytes) != 0 ||
                               (*entry)[kNameBytes] != '=')) {
    ++entry;
  }
  if (*entry == nullptr) return nullptr;
  const char* text = *entry + kNameBytes;
  const auto read_number = [&] {
    uint64_t number = 0;
    if (*text != '\0') ++text;
    for (; *text >= '0' && *text <= '9'; ++text) number = number * 10 + (*text - '0');
    return number;
  };
  exchange_segment = static_cast<int>(read_number());
  void* memory = shmat(exchange_segment, nullptr, 0);
  if (reinterpret_cast<intptr_t>(memory) == -1) return nullptr;
  auto* exchange = static_cast<Exchange*>(memory);
  if (exchange->token == read_number() && is_in_namespace_of(*exchange, exchange_segment) &&
      has_clock_of(*exchange)) {
    return exchange;
  }
  shmdt(memory);
  return nullptr;
}

void join_recorder() {
  has_sought_recorder = true;
  Exchange* exchange = attach_exchange();
  if (exchange == nullptr) return;
  const long page = syscall(SYS_mmap, nullptr, sizeof(int32_t), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == -1 || syscall(SYS_madvise, page, sizeof(int32_t), MADV_WIPEONFORK) != 0) return;
  find_clock();
  if (exchange->interval.load() == 1) take_every_block_for_sampled();
  process.pid = reinterpret_cast<std::atomic<int32_t>*>(page);
  process.is_held = process.is_held && exchange->holds_interpreters != 0;
  process.exchange = exchange;
}

// Sandboxes forbid shmctl, so it is asked only of the first processes of a namespace.
void note_new_process() {
  if (process.exchange != nullptr && syscall(SYS_getppid) <= 1 &&
      !is_in_namespace_of(*process.exchange, exchange_segment)) {
    process.exchange = nullptr;
  }
  process.pid->store(static_cast<int32_t>(syscall(SYS_getpid)));
}

void claim_totals() {
  constexpr int kMostTries = 256;
  thread.shares_totals = false;
  thread.totals = &unread_totals;
  Exchange* exchange = process.exchange;
  if (exchange == nullptr) return;
  for (int tries = 0; tries < kMostTries; ++tries) {
    thread.totals = &exchange->totals[exchange->totals_claims++ % exchange->totals.size()];
    int32_t nobody = 0;
    if (thread.totals->owner.compare_exchange_strong(nobody, thread.tid)) return;
  }
  thread.totals = &exchange->shared_totals;
  thread.shares_totals = true;
}

// So that a program which never allocates is still known to be followed.
__attribute__((constructor)) void start_process() {
  is_programs_call();
}

}  // namespace

constinit NextFunctions next{.malloc = early_malloc,
                             .calloc = early_calloc,
                             .realloc = early_realloc,
                             .free = first_free,
                             .mmap = early_mmap,
                             .munmap = early_munmap,
                             .mremap = early_mremap};
constinit ProcessState process{.pid = &pid_without_recorder};
constinit thread_local ThreadState thread;
alignas(16) constinit std::array<char, 16 << 10> early_memory{};

LoadedObject object_at(const void* address) {
  struct Search {
    const void* address;
    LoadedObject found;
  } search{address, {}};
  const auto visit = [](dl_phdr_info* info, size_t, void* data) {
    LoadedObject object{.start = UINTPTR_MAX, .path = info->dlpi_name};
    for (int index = 0; index < info->dlpi_phnum; ++index) {
      const ElfW(Phdr)& header = info->dlpi_phdr[index];
      if (header.p_type != PT_LOAD) continue;
      object.start = std::min(object.start, info->dlpi_addr + header.p_vaddr);
      object.end = std::max(object.end, info->dlpi_addr + header.p_vaddr + header.p_memsz);
    }
    auto& wanted = *static_cast<Search*>(data);
    if (!object.holds(wanted.address)) return 0;
    wanted.found = object;
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

// The first call comes before there is a second thread, since making one allocates.
bool prepare_thread() {
  if (thread.inside) return false;
  const KeptErrno kept;
  thread.inside = true;
  if (!process.has_next_functions) find_next_functions();
  // A program's preinit functions run before the C library has its environment.
  const bool is_start = !has_sought_recorder && environ != nullptr;
  if (is_start) join_recorder();
  if (process.pid->load() == 0) note_new_process();
  thread.pid = has_sought_recorder ? process.pid->load() : -1;
  thread.tid = static_cast<int32_t>(syscall(SYS_gettid));
  claim_totals();
  start_sampling();
  if (is_start) tell(RecordKind::start, nullptr);
  thread.inside = false;
  return true;
}

}  // namespace op::heap
