#pragma once

#include <string>

#include "libpp/select/selection.h"

namespace op {

// The images of the frames that reports add to a wall-clock profile.
inline constexpr char kStateImage[] = "[state]";
inline constexpr char kIdleImage[] = "[idle]";

// The frame of `image` that is called `name`, which is added if need be. A Symbolizer must not
// have looked at that image yet.
FrameId labelled_frame(Profile& profile, ImageId image, const std::string& name);

// Ends the stack of each wait in "[runnable]" or a frame such as "[blocked: lock]".
void add_state_frames(Selection& selection, ImageId image);

}  // namespace op
