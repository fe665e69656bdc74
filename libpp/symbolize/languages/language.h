#pragma once

#include <cstdint>

namespace op {

// Those whose symbols can also be C names, so that only the binary tells how to read them.
enum class Language : uint8_t { unknown, ada, fortran, go, haskell, ocaml };

}  // namespace op
