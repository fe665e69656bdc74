#include "daemon/collect/stacks/frame_table.h"

namespace op {

ImageId FrameTable::image(const std::shared_ptr<Binary>& binary) {
  const auto [found, is_new] = image_ids_.try_emplace(binary.get(), images_.size());
  if (is_new) {
    binaries_.push_back(binary);
    images_.push_back(binary->identify());
  }
  return found->second;
}

void FrameTable::add_to_batch(Entry& entry, const Frame& frame) {
  entry.id = static_cast<FrameId>(frames_.size());
  entry.batch = batch_;
  frames_.push_back(frame);
}

void FrameTable::finish_batch(Batch& batch) {
  constexpr size_t kRoomyEntries = 100'000;
  const uint32_t batches_kept = entries_.size() < kRoomyEntries ? 16 : 1;
  absl::erase_if(entries_, [&](const auto& keyed) {
    return !keyed.second.rule.is_set() || batch_ - keyed.second.batch >= batches_kept;
  });
  ++batch_;
  image_ids_.clear();
  // Later records may have cast doubt on what a binary is.
  for (size_t id = 0; id < images_.size(); ++id) {
    images_[id] = binaries_[id]->identify();
    images_[id].is_interpreter = binaries_[id]->is_interpreter_;
  }
  batch.binaries = std::exchange(binaries_, {});
  batch.profile.images = std::exchange(images_, {});
  batch.profile.frames = std::exchange(frames_, {});
}

}  // namespace op
