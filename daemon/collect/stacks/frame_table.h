#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <utility>

#include "daemon/collect/batch.h"
#include "daemon/unwind/unwind_rule.h"

namespace op {

// Numbers the images and frames of the batch under way. A frame's entry also keeps its unwind rule,
// and outlasts the batch, so that a step up the stack costs one probe.
class FrameTable {
 public:
  struct Entry {
    UnwindRule rule;
    FrameId id = 0;
    uint32_t batch = 0;  // the one that `id` belongs to
  };

  FrameTable() { entries_.reserve(kUsualEntries); }

  // Valid until the next call.
  Entry& frame(const std::shared_ptr<Binary>& binary, FileOffset offset, bool is_return_address) {
    Entry& entry = entries_[{serial_of(*binary) << 1 | (is_return_address ? 1 : 0), offset.value}];
    if (entry.batch != batch_) add_to_batch(entry, {image(binary), offset, is_return_address});
    return entry;
  }
  const Frame& operator[](FrameId id) const { return frames_[id]; }
  const std::shared_ptr<Binary>& binary(ImageId id) const { return binaries_[id]; }
  ImageId image(const std::shared_ptr<Binary>& binary);

  // Hands over the images and frames, and forgets the rules that have not been used for a while.
  void finish_batch(Batch& batch);

 private:
  static constexpr size_t kUsualEntries = 14'000;  // growing to it would cost more than its pages

  // Unlike its address, a binary's serial number is never used again.
  uint64_t serial_of(Binary& binary) {
    if (binary.serial_ == 0) binary.serial_ = ++last_serial_;
    return binary.serial_;
  }
  void add_to_batch(Entry& entry, const Frame& frame);

  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, Entry> entries_;
  absl::flat_hash_map<const Binary*, ImageId> image_ids_;
  std::vector<std::shared_ptr<Binary>> binaries_;
  std::vector<Image> images_;
  std::vector<Frame> frames_;
  uint64_t last_serial_ = 0;
  uint32_t batch_ = 1;
};

}  // namespace op
