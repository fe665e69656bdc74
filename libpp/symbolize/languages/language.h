#pragma once

#include <cstdint>

namespace op {

// Those whose symbols can also be C names, so that only the binary tells how to read them. The
// numbers are stored.
enum class Language : uint8_t { unknown, ada, fortran, go, haskell, ocaml };
inline constexpr Language kLastLanguage = Language::ocaml;

}  // namespace op
