#pragma once

#include <optional>
#include <string>

#include "libpp/fleet/store/store.h"

namespace op::fleet {

inline constexpr uint32_t kDefaultKeepDays = 30;
inline constexpr uint32_t kMaxKeepDays = 3650;

struct SetupRequest {
  std::string cluster;                // empty for a single server, or to leave it as it is
  std::optional<uint32_t> keep_days;  // unset leaves it as it is
};

// Creates the tables that are missing, and sets the retention. Running it again does no harm.
void set_up(const Store& store, const SetupRequest& request, const Notify& notify);

// Drops the days that are past the retention, and gives the number of those that had samples.
size_t expire(const Store& store);

}  // namespace op::fleet
