#include "libop/session/session_info.h"

namespace op {

Dimensions SessionInfo::dimensions() const {
  Dimensions all = built_in_dimensions();
  all.insert(all.end(), declared.begin(), declared.end());
  return all;
}

void SessionInfo::declare(const Dimensions& more) {
  for (const Dimension& each : more) {
    if (find_dimension(declared, each.tag) == nullptr) declared.push_back(each);
  }
}

Ledger SessionInfo::ledger() const {
  Ledger total;
  for (const RunInfo& run : runs) total += run.ledger;
  return total;
}

}  // namespace op
