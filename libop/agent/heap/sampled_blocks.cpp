#include "sampled_blocks.h"

namespace op::heap {
namespace {

constexpr uint8_t kUncounted = 0xff;  // for good: every block with that hash may be sampled

// Once in a chain it stays there, and is used again when its block has been freed.
struct ChainLink {
  std::atomic<const void*> block;
  uint32_t next;
};

constinit std::array<ChainLink, 1 << 18> chain_links{};  // the first stands for none
constinit std::atomic<uint64_t> chain_links_used = 0;
constinit std::array<std::atomic<uint32_t>, 1 << 13> chains{};

std::atomic<uint32_t>& chain_of(const void* block) {
  return chains[hash_of(block) % chains.size()];
}

bool replace_in_chain(const std::atomic<uint32_t>& chain, const void* old, const void* fresh) {
  for (uint32_t index = chain.load(); index != 0; index = chain_links[index].next) {
    std::atomic<const void*>& block = chain_links[index].block;
    const void* expected = old;
    if (block.load(std::memory_order_relaxed) == old &&
        block.compare_exchange_strong(expected, fresh)) {
      return true;
    }
  }
  return false;
}

bool lengthen_chain(std::atomic<uint32_t>& chain, const void* block) {
  const uint64_t index = ++chain_links_used;
  if (index >= chain_links.size()) return false;
  ChainLink& link = chain_links[index];
  link.block.store(block);
  link.next = chain.load();
  while (!chain.compare_exchange_weak(link.next, static_cast<uint32_t>(index))) {
  }
  return true;
}

void change_count(std::atomic<uint8_t>& count, int step) {
  uint8_t before = count.load();
  while (before != kUncounted &&
         !count.compare_exchange_weak(before, static_cast<uint8_t>(before + step))) {
  }
}

}  // namespace

constinit std::array<std::atomic<uint8_t>, 1 << 16> blocks_by_hash{};

void add_sampled(const void* block) {
  std::atomic<uint8_t>& count = blocks_by_hash[hash_of(block)];
  if (count.load() == kUncounted) return;
  if (replace_in_chain(chain_of(block), nullptr, block) || lengthen_chain(chain_of(block), block)) {
    change_count(count, 1);
  } else {
    count.store(kUncounted);
  }
}

bool remove_sampled(const void* block) {
  std::atomic<uint8_t>& count = blocks_by_hash[hash_of(block)];
  if (!replace_in_chain(chain_of(block), block, nullptr)) return count.load() == kUncounted;
  change_count(count, -1);
  return true;
}

void take_every_block_for_sampled() {
  for (std::atomic<uint8_t>& count : blocks_by_hash) {
    count.store(kUncounted, std::memory_order_relaxed);
  }
}

}  // namespace op::heap
