#pragma once

#include <absl/container/flat_hash_set.h>

#include "libpp/fleet/push/frame_namer.h"
#include "libpp/fleet/push/session_scan.h"
#include "libpp/fleet/store/store.h"

namespace op::fleet {

// What the fleet calls the rows of a profile: hashes of their contents, the same on every host.
struct FleetIds {
  std::vector<uint64_t> frames, stacks, contexts;

  uint64_t callers_of(const Stack& stack) const {
    if (!is_root(stack.parent)) return stacks[stack.parent];
    return stack.parent == kStackRoot ? kNoCallers : kUnknownCallers;
  }
};

// Sends the frames, stacks and contexts that samples refer to, unless some host already has.
class DictionarySender {
 public:
  DictionarySender(const Store& store, std::string host, SearchPaths paths)
      : store_(store), host_(std::move(host)), namer_(std::move(paths)) {}

  // Once it returns, the server has all that the batch refers to.
  FleetIds send(const Batch& batch, uint32_t week);
  // After each batch, once its memory is free.
  void rest() { namer_.rest(); }
  // For when the server may have lost something.
  void forget() { known_ = {}; }

  std::vector<std::string> take_problems() { return namer_.take_problems(); }

 private:
  class Job;

  const Store& store_;
  const std::string host_;
  FrameNamer namer_;
  uint32_t week_ = 0;
  absl::flat_hash_set<uint64_t> known_;  // to be on the server in that week
};

}  // namespace op::fleet
