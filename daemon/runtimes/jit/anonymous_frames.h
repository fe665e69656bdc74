#pragma once

#include <functional>

#include "libop/session/profile.h"

namespace op {

// One frame of one count, in anonymous memory.
struct AnonymousHit {
  int32_t pid = 0;
  ImageId application = 0;
  RuntimeAddress address;  // to look up: for a return address, the byte before it
  uint64_t begin_ns = 0;   // since the Unix epoch
  uint64_t end_ns = 0;
};

void visit_anonymous_frames(const Profile& profile,
                            const std::function<void(const AnonymousHit&)>& visit);

struct JitName {
  const SavedSymbol* symbol = nullptr;  // null leaves the frame as it is
  FileOffset offset;
  int32_t pid = 0;  // of the process that made the code, which may be a parent
};

// Moves the frames of process `pid` that `name` knows into images "PID.jo". Rows are only added
// to the tables, so ids stay valid. A count with no anonymous frame left needs no fine time
// bucket any more, and gets one of `bucket_ns`.
void name_anonymous_frames(Profile& profile, int32_t pid, uint64_t bucket_ns,
                           const std::function<JitName(const AnonymousHit&)>& name);

}  // namespace op
