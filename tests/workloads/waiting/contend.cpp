// Fights for locks of several kinds beside an idle pool, and prints the least and the most
// milliseconds that each wait can have taken. With an argument it deadlocks instead.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <fstream>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#define NOINLINE __attribute__((noinline))

pthread_mutex_t plain_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t other_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
namespace shop {
std::mutex till_lock;
}
std::mutex queue_lock;
std::condition_variable work_arrived;
bool is_closing = false;
volatile int after_call;

NOINLINE void await_work() {
  std::unique_lock<std::mutex> lock(queue_lock);
  work_arrived.wait(lock, [] { return is_closing; });
}

NOINLINE void take_plain() {
  pthread_mutex_lock(&plain_lock);
  pthread_mutex_unlock(&plain_lock);
  after_call = 1;
}

NOINLINE void take_till() {
  const std::lock_guard<std::mutex> guard(shop::till_lock);  // waits here
  after_call = 2;
}

NOINLINE void read_table() {
  pthread_rwlock_rdlock(&table_lock);
  pthread_rwlock_unlock(&table_lock);
  after_call = 3;
}

NOINLINE void take_nameless(std::mutex& mutex) {
  const std::lock_guard<std::mutex> guard(mutex);
  after_call = 4;
}

bool is_asleep(pid_t thread) {
  std::ifstream file("/proc/self/task/" + std::to_string(thread) + "/stat");
  std::string number, name, state;
  return file >> number >> name >> state && state == "S";
}

// Another thread calls `take` while this one holds the lock, until `release`.
template <typename Take, typename Release>
void keep_waiting(const char* name, int milliseconds, Take take, Release release) {
  std::atomic<pid_t> waiter_id = 0;
  std::thread waiter([&] {
    const auto start = std::chrono::steady_clock::now();
    waiter_id = gettid();
    take();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    printf("%s %d %.1f\n", name, milliseconds, time.count());
  });
  while (waiter_id == 0 || !is_asleep(waiter_id)) usleep(1000);
  usleep(milliseconds * 1000);
  release();
  waiter.join();
}

pthread_barrier_t both_hold_one;

NOINLINE void take_both(pthread_mutex_t* first, pthread_mutex_t* second) {
  pthread_mutex_lock(first);
  pthread_barrier_wait(&both_hold_one);
  puts("stuck");
  fflush(stdout);
  pthread_mutex_lock(second);
  after_call = 5;
}

int main(int argc, char**) {
  std::vector<std::thread> pool;
  for (int i = 0; i < 12; ++i) pool.emplace_back(await_work);
  if (argc > 1) {
    pthread_barrier_init(&both_hold_one, nullptr, 2);
    pool.emplace_back(take_both, &plain_lock, &other_lock);
    take_both(&other_lock, &plain_lock);
  }

  pthread_mutex_lock(&plain_lock);
  keep_waiting("take_plain", 400, take_plain, [] { pthread_mutex_unlock(&plain_lock); });
  shop::till_lock.lock();
  keep_waiting("take_till", 300, take_till, [] { shop::till_lock.unlock(); });
  pthread_rwlock_wrlock(&table_lock);
  keep_waiting("read_table", 200, read_table, [] { pthread_rwlock_unlock(&table_lock); });
  const auto nameless = std::make_unique<std::mutex>();
  nameless->lock();
  keep_waiting(
      "take_nameless", 200, [&] { take_nameless(*nameless); }, [&] { nameless->unlock(); });

  queue_lock.lock();
  is_closing = true;
  queue_lock.unlock();
  work_arrived.notify_all();
  for (std::thread& thread : pool) thread.join();
}
