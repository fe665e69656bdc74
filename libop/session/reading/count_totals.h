#pragma once

#include <absl/container/flat_hash_set.h>

#include <tuple>
#include <utility>
#include <vector>

#include "libop/session/profile.h"

namespace op {

// Adds up counts that have the same key, as they come.
class CountTotals {
 public:
  CountTotals() = default;
  CountTotals(const CountTotals&) = delete;
  CountTotals& operator=(const CountTotals&) = delete;

  void add(const Count& count) {
    if (count.stack >= first_rows_.size()) first_rows_.resize(count.stack + 1, kNoRow);
    uint32_t row = first_rows_[count.stack];
    if (row == kNoRow) {
      first_rows_[count.stack] = rows_.size();
      return rows_.push_back(count);
    }
    if (key_of(rows_[row]) != key_of(count)) {
      rows_.push_back(count);
      const auto [found, is_new] = other_rows_.insert(rows_.size() - 1);
      if (is_new) return;
      rows_.pop_back();
      row = *found;
    }
    rows_[row].samples += count.samples;
    rows_[row].weight += count.weight;
  }

  size_t size() const { return rows_.size(); }

  // In the order in which they first came. It is then empty.
  std::vector<Count> take() {
    first_rows_ = std::vector<uint32_t>();
    other_rows_.clear();
    return std::exchange(rows_, {});
  }

 private:
  static constexpr uint32_t kNoRow = 0xffffffff;
  using Key = std::tuple<MetricId, StackId, ContextId, uint64_t, uint64_t>;

  static Key key_of(const Count& count) {
    return {count.metric, count.stack, count.context, count.begin_ns, count.span_ns};
  }
  // Hashes and compares rows by their numbers, so that an entry of the index takes four bytes.
  struct ByKey {
    size_t operator()(uint32_t row) const { return absl::Hash<Key>()(key_of((*rows)[row])); }
    bool operator()(uint32_t a, uint32_t b) const {
      return key_of((*rows)[a]) == key_of((*rows)[b]);
    }
    const std::vector<Count>* rows;
  };

  std::vector<Count> rows_;
  std::vector<uint32_t> first_rows_;  // by stack; most have no other
  absl::flat_hash_set<uint32_t, ByKey, ByKey> other_rows_{0, ByKey{&rows_}, ByKey{&rows_}};
};

}  // namespace op
