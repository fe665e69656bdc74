#pragma once

#include <absl/container/flat_hash_map.h>

#include "daemon/unwind/code/code_image.h"

namespace op {

// Finds out which functions return. After a call to one that does not, the next instruction belongs
// to something else: another branch, with another frame, or the next function.
class Callees {
 public:
  // `code` must outlive it.
  explicit Callees(CodeImage& code) : code_(code) {}

  // Each is about the function that the instruction at `call` calls.
  bool may_return(LinkAddress call);
  // Whether all that it can run is here to see, and none of that ends the program. Other functions
  // may return to some callers only, as error() does.
  bool is_self_contained(LinkAddress call);

 private:
  bool may_return_from(LinkAddress entry, unsigned depth);
  bool finds_way_out(LinkAddress entry, unsigned depth);
  bool finds_nothing_hidden(LinkAddress entry);

  CodeImage& code_;
  absl::flat_hash_map<LinkAddress, bool> may_return_;  // by entry
  absl::flat_hash_map<LinkAddress, bool> is_self_contained_;
  unsigned steps_left_ = 0;
};

}  // namespace op
