#include "daemon/record/perf_data/chain_joiner.h"

#include <linux/perf_event.h>

#include <utility>

#include "libop/base/byte_reader.h"

namespace op {
namespace {

constexpr size_t kStayBytes = 256;  // with its entries in the tables

}  // namespace

void ChainJoiner::add(const Record& record, MetricId event) {
  const auto* sample = std::get_if<SampleRecord>(&record.body);
  if (const auto* chain = std::get_if<DeferredChainRecord>(&record.body)) {
    join(*chain);
  } else if (sample == nullptr || !hold(*sample, record.time_ns, event)) {
    release_before(record);
    consume_(record, event);
  }
  if (bytes_ > limit_bytes_) finish();
}

void ChainJoiner::finish() {
  while (!stays_.empty()) end_stay(stays_.begin()->first);
}

bool ChainJoiner::hold(const SampleRecord& sample, uint64_t time_ns, MetricId event) {
  const WordView& chain = sample.call_chain;
  if (chain.size() < 2 || chain[chain.size() - 2] != kContextUserDeferred) return false;
  if (!sample.registers.empty() && !sample.stack.empty()) return false;  // it can be unwound now

  const Thread thread{sample.pid, sample.tid};
  const uint64_t cookie = chain[chain.size() - 1];
  const auto owner = by_cookie_.find(cookie);
  if (owner == by_cookie_.end() || owner->second != thread) {
    if (owner != by_cookie_.end()) end_stay(owner->second);
    end_stay(thread);
    by_cookie_[cookie] = thread;
    charge(stays_[thread] = {.cookie = cookie}, kStayBytes);
  }

  Stay& stay = stays_[thread];
  Waiting waiting{time_ns, event, sample,
                  std::string(chain.bytes().substr(0, (chain.size() - 2) * sizeof(uint64_t)))};
  waiting.sample.call_chain = waiting.sample.registers = {};
  waiting.sample.register_abi = PERF_SAMPLE_REGS_ABI_NONE;
  charge(stay, sizeof(Waiting) + sizeof(UserLeaf) + waiting.kernel_chain.size());
  stay.samples.push_back(std::move(waiting));
  if (sample.mode == CpuMode::user) {
    user_leaves_.insert({sample.pid, sample.address.value, sample.tid});
  }
  if (stay.user_chain) release_samples(stay);
  return true;
}

void ChainJoiner::join(const DeferredChainRecord& chain) {
  const auto owner = by_cookie_.find(chain.cookie);
  if (owner == by_cookie_.end()) return;
  Stay& stay = stays_.at(owner->second);
  if (stay.user_chain) return;  // each event that asks gets a copy
  stay.user_chain.emplace(bytes_of(uint64_t{PERF_CONTEXT_USER})).append(chain.addresses.bytes());
  release_samples(stay);
}

// A sample must not wait past a record that would change what it is charged to.
void ChainJoiner::release_before(const Record& record) {
  if (stays_.empty()) return;
  if (const auto* exit = std::get_if<ExitRecord>(&record.body)) {
    end_stay({exit->pid, exit->tid});
  } else if (const auto* fork = std::get_if<ForkRecord>(&record.body)) {
    end_stay({fork->pid, fork->tid});  // the number is used again, and an exit was lost
  } else if (const auto* name = std::get_if<NameRecord>(&record.body); name && name->is_exec) {
    while (true) {
      const auto next = stays_.lower_bound({name->pid, INT32_MIN});
      if (next == stays_.end() || next->first.pid != name->pid) return;
      end_stay(next->first);
    }
  } else if (const auto* mapping = std::get_if<MappingRecord>(&record.body)) {
    const uint64_t start = mapping->start.value;
    while (true) {
      const auto next = user_leaves_.lower_bound({mapping->pid, start, INT32_MIN});
      if (next == user_leaves_.end() || next->pid != mapping->pid ||
          next->address - start >= mapping->size) {
        return;
      }
      end_stay({next->pid, next->tid});
    }
  }
}

void ChainJoiner::release_samples(Stay& stay) {
  for (Waiting& waiting : std::exchange(stay.samples, {})) {
    SampleRecord& sample = waiting.sample;
    user_leaves_.erase({sample.pid, sample.address.value, sample.tid});
    const std::string chain = waiting.kernel_chain + stay.user_chain.value_or("");
    sample.call_chain = WordView(chain);
    sample.user_chain_is_lost = !stay.user_chain;
    consume_({waiting.time_ns, sample}, waiting.event);
  }
  bytes_ -= std::exchange(stay.bytes, 0);
  charge(stay, kStayBytes + (stay.user_chain ? stay.user_chain->size() : 0));
}

void ChainJoiner::end_stay(Thread thread) {
  const auto found = stays_.find(thread);
  if (found == stays_.end()) return;
  release_samples(found->second);
  bytes_ -= found->second.bytes;
  by_cookie_.erase(found->second.cookie);
  stays_.erase(found);
}

void ChainJoiner::charge(Stay& stay, size_t bytes) {
  stay.bytes += bytes;
  bytes_ += bytes;
}

}  // namespace op
