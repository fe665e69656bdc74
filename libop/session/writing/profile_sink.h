#pragma once

#include <functional>

#include "libop/session/ledger.h"
#include "libop/session/profile.h"
#include "libop/session/writing/image_copy.h"

namespace op {

// Where a recorder's results go.
class ProfileSink {
 public:
  virtual ~ProfileSink() = default;

  // Adds what was counted since the last successful flush; `ledger` covers the same samples.
  // Throws Error if it cannot, and has then added nothing.
  virtual void flush(const Profile& batch, const Ledger& ledger) = 0;

  // Keeps a copy of a binary that reports may not find later. Does nothing if it has one.
  virtual void keep_image(const Image& image, const ImageCopy& copy) = 0;
  // The bytes that it will still spend on binaries that are in place now, but may be rebuilt.
  virtual uint64_t room_for_own_builds() const { return 0; }

  // Passes each stored chunk of one application through `edit`, for names that became known only
  // after their samples were flushed. The number of samples must not change.
  virtual void rewrite(const Image& application, const std::function<void(Profile&)>& edit) = 0;
};

}  // namespace op
