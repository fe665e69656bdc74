#pragma once

#include <cstdint>
#include <utility>

namespace op {

// How much `total` has grown past `seen`, which then follows it.
inline uint64_t take_growth(uint64_t& seen, uint64_t total) {
  return total > seen ? total - std::exchange(seen, total) : 0;
}

}  // namespace op
