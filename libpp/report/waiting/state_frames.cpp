#include "libpp/report/waiting/state_frames.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "libpp/report/waiting/activity.h"

namespace op {

FrameId labelled_frame(Profile& profile, ImageId image, const std::string& name) {
  std::vector<SavedSymbol>& symbols = profile.images[image].symbols;
  const auto index =
      static_cast<uint64_t>(std::ranges::find(symbols, name, &SavedSymbol::name) - symbols.begin());
  const Frame frame{image, FileOffset(index)};
  if (index < symbols.size()) {
    // Such frames are the last in the table.
    const auto found = std::find(profile.frames.rbegin(), profile.frames.rend(), frame);
    return profile.frames.rend() - found - 1;
  }
  symbols.push_back(
      {.offset = frame.offset, .size = 1, .name = name, .address = RuntimeAddress(index)});
  profile.frames.push_back(frame);
  return profile.frames.size() - 1;
}

void add_state_frames(Selection& selection, ImageId image) {
  Profile& profile = selection.profile;
  std::vector<std::optional<FrameId>> frames(profile.contexts.size());
  absl::flat_hash_map<std::pair<StackId, FrameId>, StackId> stacks;
  for (Count& count : profile.counts) {
    std::optional<FrameId>& frame = frames[count.context];
    if (!frame) {
      const Activity activity = activity_of(profile.contexts[count.context]);
      if (activity.is_running()) continue;
      frame = labelled_frame(profile, image,
                             activity.wait.empty()
                                 ? fmt::format("[{}]", activity.state)
                                 : fmt::format("[{}: {}]", activity.state, activity.wait));
    }
    const auto [entry, is_new] = stacks.try_emplace({count.stack, *frame}, profile.stacks.size());
    if (is_new) profile.stacks.push_back({count.stack, *frame});
    count.stack = entry->second;
  }
}

}  // namespace op
