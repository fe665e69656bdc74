#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "libop/session/profile.h"
#include "libop/session/stack_index.h"

namespace op {

// Makes a Profile in which each image, frame, stack and context appears once.
class ProfileBuilder {
 public:
  // The symbols of an image that is already there are added to its own.
  ImageId image(const Image& image);
  FrameId frame(const Frame& frame);
  StackId stack(StackId parent, FrameId frame);
  ContextId context(const Context& context);

  void add(const Count& count) { profile_.counts.push_back(count); }
  void add(const Arc& arc) { profile_.arcs.push_back(arc); }
  // Everything that the counts and arcs of `other` refer to, and those rows.
  void add(const Profile& other);
  // The same, but the counts stay in `other`, and refer to this profile's tables from then on.
  void adopt(Profile& other);

  // Adds up the counts that have the same key.
  void combine();

  const Profile& profile() const { return profile_; }
  Profile finish() &&;

 private:
  class Copier;
  using ImageKey =
      std::tuple<ImageKind, std::string, std::string, uint64_t, uint64_t, uint64_t, uint64_t>;
  using FrameKey = std::pair<uint64_t, uint64_t>;

  static ImageKey key_of(const Image& image);
  static FrameKey key_of(const Frame& frame) {
    return {uint64_t{frame.image} << 1 | (frame.is_return_address ? 1 : 0), frame.offset.value};
  }

  Profile profile_;
  absl::flat_hash_map<ImageKey, ImageId> images_;
  absl::flat_hash_map<FrameKey, FrameId> frames_;
  StackIndex stacks_;
  std::vector<StackId> stacks_of_one_frame_;  // by frame, so that flat profiles need no probe
  absl::flat_hash_map<Context, ContextId> contexts_;
};

// Sorts the counts by metric, context, stack and time, and adds up those with the same key.
void combine_counts(std::vector<Count>& counts);

}  // namespace op
