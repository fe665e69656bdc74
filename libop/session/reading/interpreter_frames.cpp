#include "libop/session/reading/interpreter_frames.h"

#include <algorithm>

#include "libop/session/image_traits.h"

namespace op {

bool has_scripts(const Profile& profile) {
  return std::ranges::any_of(profile.images,
                             [](const Image& image) { return traits_of(image).is_script; });
}

void hide_interpreter_frames(Profile& profile) {
  if (!has_scripts(profile)) return;
  std::vector<bool> is_script;
  for (const Image& image : profile.images) is_script.push_back(traits_of(image).is_script);

  struct Shortened {
    StackId stack = kStackRoot;
    bool has_script = false;
  };
  std::vector<Shortened> shortened(profile.stacks.size());
  for (StackId id = 0; id < shortened.size(); ++id) {
    const Stack stack = profile.stacks[id];
    const ImageId image = profile.frames[stack.frame].image;
    const Shortened caller =
        is_root(stack.parent) ? Shortened{stack.parent} : shortened[stack.parent];
    shortened[id] = caller;
    shortened[id].has_script |= is_script[image];
    if (profile.images[image].is_interpreter && !is_script[image]) continue;
    shortened[id].stack = profile.stacks.size();
    profile.stacks.push_back({caller.stack, stack.frame});
  }
  for (Count& count : profile.counts) {
    if (shortened[count.stack].has_script) count.stack = shortened[count.stack].stack;
  }
}

}  // namespace op
