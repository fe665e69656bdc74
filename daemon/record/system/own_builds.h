#pragma once

#include <cstdint>

#include "libop/base/files/files.h"
#include "libop/session/writing/profile_sink.h"

namespace op {

// Whether the next `make` may well replace this binary: it is outside the places where packages are
// installed, or was put there just now.
bool is_own_build(const Path& path, uint64_t age_ns);

// Has the sink keep what names the binary in `fd` once it is rebuilt: all of a small one, and only
// the symbols of a large one. A hard link would be cheaper, but `cp` and some linkers write in
// place.
void keep_own_build(ProfileSink& sink, const Image& image, int fd, uint64_t modified_ns);

}  // namespace op
