#include "libpp/symbolize/demangle.h"

#include <absl/strings/ascii.h>

#include <cstdlib>

#include "libop/base/handle.h"
#include "libpp/symbolize/languages/decoders.h"
#include "libpp/symbolize/short_names.h"

// Without this, libiberty.h declares a basename() that clashes with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#undef HAVE_DECL_BASENAME

namespace op {
namespace {

// Back references let a short name stand for an enormous one.
constexpr size_t kMaxDemangledBytes = 64 << 10;
// The C++ demangler keeps its tables on the stack, in proportion to the name's length.
constexpr size_t kMaxMangledBytes = 4 << 10;

void append_piece(const char* piece, size_t size, void* target) {
  auto& text = *static_cast<std::string*>(target);
  if (text.size() <= kMaxDemangledBytes) text.append(piece, size);
}

std::optional<std::string> demangle_whole(const std::string& name) {
  constexpr int kOptions = DMGL_PARAMS | DMGL_ANSI;
  if (name.starts_with("_D")) {
    const Handle<char, std::free> text(dlang_demangle(name.c_str(), kOptions));
    return text ? std::optional<std::string>(text.get()) : std::nullopt;
  }
  // Rust's older names are valid C++ names too, so Rust goes first.
  if (std::optional<std::string> text = decode_legacy_rust(name)) return text;
  std::string text;
  if (rust_demangle_callback(name.c_str(), kOptions, append_piece, &text) == 0) {
    text.clear();
    if (cplus_demangle_v3_callback(name.c_str(), kOptions | DMGL_NO_RECURSE_LIMIT, append_piece,
                                   &text) == 0) {
      return std::nullopt;
    }
  }
  if (text.size() > kMaxDemangledBytes) return std::nullopt;
  return text;
}

std::optional<std::string> decode_as(Language language, std::string_view name) {
  switch (language) {
    case Language::ada:
      return decode_ada(name);
    case Language::fortran:
      return decode_fortran(name);
    case Language::go:
      return decode_go(name);
    case Language::haskell:
      return decode_haskell(name);
    case Language::ocaml:
      return decode_ocaml(name);
    default:
      return name.starts_with('_') ? demangle_whole(std::string(name)) : std::nullopt;
  }
}

}  // namespace

std::optional<Demangling> parse_demangling(std::string_view word) {
  const std::string lower = absl::AsciiStrToLower(std::string(word));
  if (lower == "none") return Demangling::none;
  if (lower == "normal") return Demangling::normal;
  if (lower == "smart") return Demangling::smart;
  return std::nullopt;
}

std::string demangle(std::string_view name, Demangling style, Language language) {
  if (style == Demangling::none || name.size() > kMaxMangledBytes) {
    return std::string(name);
  }
  const std::string_view stem = name.substr(0, name.find('@'));
  std::optional<std::string> text = decode_as(language, stem);
  if (!text) return std::string(name);
  if (style == Demangling::smart && language == Language::unknown)
    text = shorten_standard_names(*text);
  return text->append(name.substr(stem.size()));
}

}  // namespace op
