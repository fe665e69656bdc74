#pragma once

#include <memory>
#include <vector>

#include "daemon/collect/processes/binary.h"
#include "libop/session/ledger.h"
#include "libop/session/profile.h"

namespace op {

// What was counted between two flushes.
struct Batch {
  Profile profile;
  Ledger ledger;
  std::vector<std::shared_ptr<Binary>> binaries;  // by ImageId
  int64_t clock_offset_ns = 0;  // a count's begin_ns is its records' time plus this
};

}  // namespace op
