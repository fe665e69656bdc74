#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "libpp/select/selection.h"

namespace op {

// What the page shows of a wall-clock profile's threads; script/model/profile.js has the meanings.
struct PageStates {
  std::vector<std::tuple<std::string, int32_t>> lanes;             // label, tid
  std::vector<std::tuple<int32_t, size_t, std::string>> contexts;  // lane, tone, activity
};

// Empty unless it has a wall-clock metric.
PageStates page_states(const Selection& selection);

}  // namespace op
