#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "libop/session/profile_builder.h"
#include "libop/session/resolved_names.h"
#include "libop/session/stack_index.h"
#include "libpp/fleet/store/store.h"

namespace op::fleet {

// Fetches the frames, stacks and contexts that samples refer to, each once, into a profile's
// tables. What the server lacks becomes "[unknown]".
class DictionaryReader {
 public:
  // Both must outlive it. It leaves the profile's contexts and counts to the caller.
  DictionaryReader(const Store& store, Profile& profile) : store_(store), profile_(profile) {}

  // Each ID may come many times.
  void want_context(uint64_t id);
  void want_stack(uint64_t callers, uint64_t frame);
  void fetch(uint32_t week);

  // Of what has been fetched.
  const Context& context(uint64_t id) const { return contexts_.at(id); }
  StackId stack(uint64_t callers, uint64_t frame);

  size_t missing() const { return missing_; }
  // Of the images that have any.
  std::vector<std::pair<ImageId, ResolvedNames>> take_names();

 private:
  struct Callers {
    StackId stack = kTruncatedRoot;
    uint32_t depth = 0;
    // Until its frames have been fetched.
    uint64_t parent = kUnknownCallers;
    std::vector<uint64_t> frames;
  };
  struct ImageNames {
    ResolvedNames names;
    absl::flat_hash_map<std::string, uint32_t> files;
    absl::flat_hash_map<std::tuple<std::string, uint64_t, uint32_t, uint32_t>, uint32_t> functions;

    void add(ResolvedNames more);
  };

  void want_callers(uint64_t id);
  void want_frame(uint64_t id);
  void fetch_contexts(uint32_t week);
  std::vector<uint64_t> fetch_stacks(uint32_t week);
  void fetch_frames(uint32_t week);
  void join_stack(uint64_t id);
  ImageId add_image(const Image& image);

  const Store& store_;
  Profile& profile_;
  ProfileBuilder images_;  // only to number them
  StackIndex stack_index_;
  absl::flat_hash_map<uint64_t, Context> contexts_;
  absl::flat_hash_map<uint64_t, Callers> callers_ = {{kNoCallers, {.stack = kStackRoot}},
                                                     {kUnknownCallers, {}}};
  absl::flat_hash_map<uint64_t, FrameId> frames_;
  std::vector<uint64_t> wanted_contexts_, wanted_stacks_, wanted_frames_;
  absl::node_hash_map<ImageId, ImageNames> names_;
  size_t missing_ = 0;
};

}  // namespace op::fleet
