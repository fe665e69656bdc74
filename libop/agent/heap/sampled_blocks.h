#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#pragma GCC visibility push(hidden)

// The addresses of the sampled blocks that are live. It has no locks, and a fixed size: past that,
// it takes more and more blocks for sampled, and the recorder ignores the frees that it knows
// nothing of.
namespace op::heap {

// How many sampled blocks have each hash.
extern std::array<std::atomic<uint8_t>, 1 << 16> blocks_by_hash;

// Neighbours get neighbouring counts, so that a program's frees touch few cache lines here.
inline size_t hash_of(const void* block) {
  const auto address = reinterpret_cast<uintptr_t>(block);
  return ((address >> 8) ^ ((address >> 24) * 0x9e3779b97f4a7c15 >> 48)) & 0xffff;
}

// All that most frees cost.
inline bool may_be_sampled(const void* block) {
  return blocks_by_hash[hash_of(block)].load(std::memory_order_relaxed) != 0;
}

void add_sampled(const void* block);
bool remove_sampled(const void* block);  // false if it is sure not to have been one
void take_every_block_for_sampled();

}  // namespace op::heap

#pragma GCC visibility pop
