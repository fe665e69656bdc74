// Uses every way to allocate, in a seeded order, and prints its own accounts: for each function a
// line of its name, its bytes, its blocks, its part of the peak, and what it has left.
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#define USER(name) extern "C" __attribute__((noipa)) void* name(size_t size)
static void* volatile last;  // storing to it prevents tail calls
USER(use_malloc) {
  return last = malloc(size);
}
USER(use_calloc) {
  return last = calloc(size / 8, 8);
}
USER(use_memalign) {
  return last = memalign(64, size);
}
USER(use_aligned_alloc) {
  return last = aligned_alloc(8, size);
}
USER(use_valloc) {
  return last = valloc(size);
}
USER(use_reallocarray) {
  return last = reallocarray(nullptr, size / 8, 8);
}
USER(use_posix_memalign) {
  void* block = nullptr;
  return last = posix_memalign(&block, 32, size) == 0 ? block : nullptr;
}
USER(use_new) {
  return last = operator new(size);
}
USER(use_new_array) {
  return last = operator new[](size);
}
USER(use_new_nothrow) {
  return last = operator new(size, std::nothrow);
}
USER(use_new_aligned) {
  return last = operator new (size, std::align_val_t{8});
}
USER(use_in_thread) {
  return last = malloc(size);
}
USER(use_in_child) {
  return last = malloc(size);
}
USER(use_mmap) {
  return last = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
extern "C" __attribute__((noipa)) void* use_realloc(void* block, size_t size) {
  return last = realloc(block, size);
}
extern "C" __attribute__((noipa)) void* use_mremap(void* start, size_t size, size_t new_size) {
  return last = mremap(start, size, new_size, MREMAP_MAYMOVE);
}

struct Account {
  const char* name;
  void* (*allocate)(size_t) = nullptr;
  void (*release)(void*, size_t) = [](void* block, size_t) { free(block); };
  size_t bytes = 0, blocks = 0, live = 0, at_peak = 0;
};
#define ACCOUNT(name, ...) \
  { #name, name, __VA_ARGS__ }
static Account accounts[] = {
    ACCOUNT(use_malloc),
    ACCOUNT(use_calloc),
    ACCOUNT(use_memalign),
    ACCOUNT(use_aligned_alloc),
    ACCOUNT(use_valloc),
    ACCOUNT(use_reallocarray),
    ACCOUNT(use_posix_memalign),
    ACCOUNT(use_new, [](void* block, size_t size) { operator delete(block, size); }),
    ACCOUNT(use_new_array, [](void* block, size_t) { operator delete[](block); }),
    ACCOUNT(use_new_nothrow, [](void* block, size_t) { operator delete(block); }),
    ACCOUNT(use_new_aligned,
            [](void* block, size_t) { operator delete (block, std::align_val_t{8}); }),
    {"use_realloc"},
    {"use_mmap"},
    {"use_mremap"},
    {"use_in_thread"},
    {"use_in_child"}};
enum { kLastOfMalloc = 6, kRealloc = 11, kMmap, kMremap, kInThread, kInChild };

static void note(int account, size_t size) {
  static size_t peak;
  accounts[account].bytes += size;
  accounts[account].blocks += 1;
  accounts[account].live += size;
  size_t live = 0;
  for (const Account& each : accounts) live += each.live;
  if (live <= peak) return;
  peak = live;
  for (Account& each : accounts) each.at_peak = each.live;
}

static void shuffle_blocks() {
  static struct {
    void* block;
    size_t size;
    int account;
  } slots[500];
  volatile size_t too_much = SIZE_MAX / 2;
  unsigned seed = 1;
  for (int step = 0; step < 6000; ++step) {
    auto& slot = slots[rand_r(&seed) % 500];
    const size_t size = 8 * (1 + rand_r(&seed) % (step % 100 == 0 ? 40000 : 200));
    const bool resizes = slot.block && slot.account <= kLastOfMalloc && rand_r(&seed) % 2 == 0;
    if (resizes && step % 5 == 0) {
      if (use_realloc(slot.block, too_much) != nullptr) abort();
      continue;
    }
    if (slot.block) accounts[slot.account].live -= slot.size;
    if (resizes) {
      slot = {use_realloc(slot.block, size), size, kRealloc};
    } else if (slot.block) {
      accounts[slot.account].release(slot.block, slot.size);
      slot.block = nullptr;
      continue;
    } else {
      const int account = rand_r(&seed) % kRealloc;
      slot = {accounts[account].allocate(size), size, account};
    }
    note(slot.account, size);
  }
}

// The peak is in here.
static void map_and_unmap() {
  const size_t page = getpagesize();
  char* start = static_cast<char*>(use_mmap(4000 * page - 1));
  note(kMmap, 4000 * page);
  if (munmap(start + 1, page) == 0) abort();
  munmap(start + 100 * page, 3000 * page);
  accounts[kMmap].live -= 3000 * page + 100 * page;
  use_mremap(start, 100 * page, 300 * page);
  note(kMremap, 300 * page);
  last = mmap(nullptr, 5000 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

constexpr int kThreads = 4;
constexpr int kBlocksPerThread = 2000;
static void* handed_over;

// Each frees blocks of the others, and one is left.
static void* exchange_blocks(void*) {
  for (int block = 0; block < kBlocksPerThread; ++block) {
    free(__atomic_exchange_n(&handed_over, use_in_thread(40), __ATOMIC_SEQ_CST));
  }
  return nullptr;
}

int main() {
  shuffle_blocks();
  map_and_unmap();
  pthread_t threads[kThreads];
  for (pthread_t& thread : threads) pthread_create(&thread, nullptr, exchange_blocks, nullptr);
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  accounts[kInThread].blocks = kThreads * kBlocksPerThread;
  accounts[kInThread].bytes = 40 * accounts[kInThread].blocks;
  accounts[kInThread].live = 40;
  // Its copy of a block is not the parent's. No fork handler tells the shim of this child.
  if (_Fork() == 0) {
    free(handed_over);
    use_in_child(123);
    _exit(0);
  }
  wait(nullptr);
  note(kInChild, 123);
  for (const Account& each : accounts) {
    printf("%s %zu %zu %zu %zu\n", each.name, each.bytes, each.blocks, each.at_peak, each.live);
  }
}
