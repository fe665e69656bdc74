#pragma once

#include <optional>
#include <string>
#include <string_view>

// Each gives a symbol's name as its language writes it, or nothing if that compiler would not have
// made the symbol. Whether it did make it is for LanguageEvidence to say.
namespace op {

// pkg__child__Oadd__2 is pkg.child."+"
std::optional<std::string> decode_ada(std::string_view symbol);
// __solver_MOD_relax is solver::relax, and dgemm_ is dgemm
std::optional<std::string> decode_fortran(std::string_view symbol);
// gopkg.in/yaml%2ev3.Marshal is gopkg.in/yaml.v3.Marshal
std::optional<std::string> decode_go(std::string_view symbol);
// base_GHCziBase_zpzp_info is GHC.Base.++
std::optional<std::string> decode_haskell(std::string_view symbol);
// camlStdlib__List__map_236 is Stdlib.List.map
std::optional<std::string> decode_ocaml(std::string_view symbol);
// Rust's first mangling: _ZN4core3fmt5write17h0123456789abcdefE is core::fmt::write
std::optional<std::string> decode_legacy_rust(std::string_view symbol);

}  // namespace op
