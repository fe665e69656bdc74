#pragma once

#include "libpp/live/live_profile.h"

namespace op {

// Writes the period that is shown, with every metric and process, as the current session of a new
// directory in `parent`, and gives that. Throws Error.
Path save_shown_samples(const LiveProfile& profile, const Path& parent, uint64_t now_ns);

}  // namespace op
