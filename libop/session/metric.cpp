#include "libop/session/metric.h"

#include <algorithm>
#include <array>

namespace op {
namespace {

constexpr std::array<std::string_view, 3> kUnitNames = {"events", "nanoseconds", "bytes"};

}  // namespace

std::string_view unit_name(Unit unit) {
  return kUnitNames.at(static_cast<size_t>(unit));
}

Unit unit_named(std::string_view name) {
  const auto* found = std::find(kUnitNames.begin(), kUnitNames.end(), name);
  return found == kUnitNames.end() ? Unit::events : static_cast<Unit>(found - kUnitNames.begin());
}

}  // namespace op
