#pragma once

#include <cstdint>

#include "libop/base/files/directory.h"
#include "libop/session/profile.h"
#include "libop/session/writing/image_copy.h"

namespace op {

uint64_t kept_image_bytes(const Directory& session);

// Puts the copy under images/ and its checksum in the list. Does nothing if there is one already,
// or if the copies would come to more than `allowance` bytes.
void store_image_copy(const Directory& session, const Image& image, const ImageCopy& copy,
                      uint64_t allowance);

}  // namespace op
