#pragma once

#include <string>
#include <thread>

#include "libop/agent/heap/wire.h"
#include "libop/base/files/unique_fd.h"

namespace op::heap {

// The recorder's side of the shared memory. The kernel removes it once nobody has it mapped.
class SharedExchange {
 public:
  SharedExchange();
  SharedExchange(const SharedExchange&) = delete;
  SharedExchange& operator=(const SharedExchange&) = delete;
  ~SharedExchange();  // programs that are still running then stop recording

  Exchange* operator->() const { return exchange_; }
  const std::string& name() const { return name_; }  // for kExchangeVariable

  // Readable once a shim has called for the recorder, until answer().
  int bell() const { return bell_.get(); }
  void answer();
  void announce_progress();

  struct Sums {
    uint64_t calls = 0;
    uint64_t bytes = 0;
  };
  Sums sum_totals() const;
  // Frees the lanes and totals of threads that have gone.
  void reclaim();

 private:
  size_t totals_in_use() const;
  void relay_calls();

  Exchange* exchange_ = nullptr;
  std::string name_;
  UniqueFd bell_;
  uint32_t claims_at_sweep_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread relay_;  // a futex cannot be polled
};

}  // namespace op::heap
