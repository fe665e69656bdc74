#pragma once

#include <cstdint>
#include <span>

#include "daemon/sources/calls/probe_group.h"
#include "daemon/unwind/registers.h"

// The little of BPF that uprobes need, by the system call itself. Nothing is pinned, so all of it
// goes with its descriptors. An empty descriptor comes with errno.
namespace op {

// Whether this user may make uprobe_multi links, which came with Linux 6.6.
bool has_uprobe_links();

// Where the programs tell of calls. Writing a record costs as much again as the trap, so without
// stacks only the first of each CallKey has one, and the rest are added up in a table.
class BpfOutputs {
 public:
  // `events` are BPF_OUTPUT events, by CPU; -1 where there is none. Throws if it cannot be made.
  BpfOutputs(std::span<const int> events, Architecture architecture, bool takes_stacks);

  uint64_t repeats(const CallKey& key) const;
  void forget_repeats(const CallKey& key) const;

  const Architecture machine;
  UniqueFd records;
  UniqueFd table;  // empty if every call has a record
};

// A program with a counter for each of its probes. A probe's cookie is `first_key` plus its number.
// The first `recorded` of them also write samples, which have a CallKey as their raw data.
class BpfCounter {
 public:
  // Throws if it cannot be loaded.
  BpfCounter(uint64_t first_key, uint32_t probes, uint32_t recorded, const BpfOutputs& outputs);
  BpfCounter(const BpfCounter&) = delete;
  BpfCounter& operator=(const BpfCounter&) = delete;
  ~BpfCounter();

  // Probes at these offsets of an open file, in that process alone.
  UniqueFd attach(int file, pid_t pid, std::span<const uint64_t> offsets,
                  std::span<const uint64_t> cookies) const;

  void set_counting(bool on) { __atomic_store_n(words_ + kSwitch, on ? 1 : 0, __ATOMIC_SEQ_CST); }
  uint64_t end_period() { return __atomic_fetch_add(words_ + kPeriod, 1, __ATOMIC_SEQ_CST); }
  uint64_t hits(size_t probe) const {
    return __atomic_load_n(words_ + kCounters + probe, __ATOMIC_ACQUIRE);
  }

  // The words that it shares with the program.
  enum Word : uint8_t { kSwitch, kPeriod, kCounters };

 private:
  size_t bytes_;
  uint64_t* words_ = nullptr;
  UniqueFd program_;
};

}  // namespace op
