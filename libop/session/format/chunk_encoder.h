#pragma once

#include <span>
#include <string>
#include <vector>

#include "libop/session/profile.h"

namespace op {

namespace stored {
class Chunk;
class Tables;
}  // namespace stored

// Turns some counts of a profile, and only what they refer to, into the payload of a chunk.
class ChunkEncoder {
 public:
  // Contexts that name no run are stored with `run`.
  explicit ChunkEncoder(const Profile& profile, int32_t run = kMerged);

  // Encodes as many of `counts` as make one chunk, and removes those from the span.
  std::string encode_some(std::span<const Count>& counts);

 private:
  // The rows of one table that the chunk uses, and their numbers in it.
  class Subset {
   public:
    explicit Subset(size_t table_size) : numbers_(table_size, kUnused) {}

    bool has(uint32_t id) const { return numbers_[id] != kUnused; }
    uint32_t add(uint32_t id);
    uint32_t number(uint32_t id) const { return numbers_[id]; }
    const std::vector<uint32_t>& ids() const { return ids_; }
    template <typename Key>
    void sort_by(Key key);
    void clear();

   private:
    static constexpr uint32_t kUnused = 0xffffffff;
    std::vector<uint32_t> numbers_;
    std::vector<uint32_t> ids_;
  };

  void add_stack(StackId stack);
  // The number of its sampled frame in the chunk.
  uint32_t frame_of(const Count& count) const {
    return frames_.number(profile_.stacks[count.stack].frame);
  }
  // Valid until the next call.
  template <typename Rows, typename ValueOf>
  std::span<uint64_t> column(const Rows& rows, ValueOf value_of);
  void write_frames(stored::Tables& to);
  void write_callers(stored::Tables& to);
  std::vector<Count> in_frame_order(std::span<const Count> counts) const;
  void write_counts(std::span<const Count> counts, stored::Tables& to);
  void write_contexts(stored::Chunk& chunk);
  void write_images(stored::Chunk& chunk) const;

  const Profile& profile_;
  const int32_t run_;
  Subset images_, frames_, callers_, contexts_;
  std::vector<StackId> path_;
  std::vector<uint64_t> column_;
};

}  // namespace op
