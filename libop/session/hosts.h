#pragma once

#include "libop/session/dimension.h"

namespace op {

namespace dimension {
inline constexpr char kHost[] = "host";
}  // namespace dimension

// Declared where the samples of several machines are put together.
inline Dimension host_dimension() {
  return {.tag = dimension::kHost, .title = "host"};
}

}  // namespace op
