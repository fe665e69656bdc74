#include "libop/elf/loaded_bytes.h"

#include <elf.h>

#include <algorithm>

#include "libop/elf/relocations.h"

namespace op {
namespace {

constexpr uint64_t kLoadedBlockBytes = 4096;
constexpr size_t kMostLoadedBlocks = 256;
constexpr uint64_t kMostDynamicRelocationBytes = 128 << 20;

}  // namespace

void LoadedBytes::load_block(LinkAddress address) {
  current_ = {};
  const Segment* segment = file_.segments().segment_at(address);
  if (segment == nullptr) return;
  if (blocks_.size() >= kMostLoadedBlocks) blocks_.clear();
  current_start_ = address - (address - segment->address) % kLoadedBlockBytes;
  const auto [block, is_new] = blocks_.try_emplace(current_start_.value);
  if (is_new) block->second = file_.read(current_start_, kLoadedBlockBytes);
  current_ = block->second;
}

uint8_t LoadedBytes::byte(LinkAddress address) {
  if (address - current_start_ >= current_.size()) load_block(address);
  const uint64_t inside = address - current_start_;
  return inside < current_.size() ? static_cast<uint8_t>(current_[inside]) : 0;
}

uint64_t LoadedBytes::number(LinkAddress address, unsigned size) {
  uint64_t value = 0;
  for (unsigned i = 0; i < size; ++i) {
    value = value << 8 | byte(address + (file_.is_big_endian() ? i : size - 1 - i));
  }
  return value;
}

std::string LoadedBytes::text(LinkAddress address, size_t limit) {
  std::string text;
  while (const uint8_t next = byte(address + text.size())) {
    if (text.size() == limit) return {};
    text += static_cast<char>(next);
  }
  return text;
}

const std::vector<LoadedBytes::Relocated>& LoadedBytes::relocated() {
  if (relocated_) return *relocated_;
  relocated_.emplace();
  uint64_t bytes = 0;
  for (const Section& section : file_.sections()) {
    if (section.type != SHT_RELA || (section.flags & SHF_ALLOC) == 0) continue;
    if (section.size > kMostDynamicRelocationBytes - bytes) continue;
    bytes += section.size;
    for_each_relocation(file_, section, [&](const Relocation& relocation) {
      if (relocation.symbol != 0) return;
      relocated_->push_back({LinkAddress(relocation.place), LinkAddress(relocation.addend)});
    });
  }
  std::sort(relocated_->begin(), relocated_->end(),
            [](const Relocated& a, const Relocated& b) { return a.place < b.place; });
  return *relocated_;
}

LinkAddress LoadedBytes::pointer(LinkAddress address) {
  const LinkAddress stored(word(address));
  if (stored.value != 0 || file_.type() != ET_DYN) return stored;
  const std::vector<Relocated>& all = relocated();
  const auto found = std::partition_point(
      all.begin(), all.end(), [&](const Relocated& entry) { return entry.place < address; });
  return found != all.end() && found->place == address ? found->value : stored;
}

std::vector<LinkAddress> LoadedBytes::relocated_pointers_to(LinkAddress target) {
  std::vector<LinkAddress> places;
  for (const Relocated& entry : relocated()) {
    if (entry.value == target) places.push_back(entry.place);
  }
  return places;
}

}  // namespace op
