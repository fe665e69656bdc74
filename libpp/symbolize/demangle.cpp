#include "libpp/symbolize/demangle.h"

#include <absl/strings/ascii.h>

#include <cstdlib>

#include "libop/base/handle.h"
#include "libpp/symbolize/brief_names.h"
#include "libpp/symbolize/languages/decoders.h"
#include "libpp/symbolize/standard_names.h"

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

std::optional<std::string> demangle_whole(const std::string& name, bool is_brief) {
  // Without parameters the demangler leaves out the return type too.
  const int options = DMGL_ANSI | (is_brief ? 0 : DMGL_PARAMS);
  if (name.starts_with("_D")) {
    const Handle<char, std::free> text(dlang_demangle(name.c_str(), options));
    if (!text) return std::nullopt;
    return is_brief ? brief_cpp_name(text.get()) : text.get();
  }
  // Rust's older names are valid C++ names too, so Rust goes first.
  if (std::optional<std::string> text = decode_legacy_rust(name)) {
    return is_brief ? brief_rust_name(*text) : text;
  }
  std::string text;
  const bool is_rust = rust_demangle_callback(name.c_str(), options, append_piece, &text) != 0;
  if (!is_rust) {
    text.clear();
    if (cplus_demangle_v3_callback(name.c_str(), options | DMGL_NO_RECURSE_LIMIT, append_piece,
                                   &text) == 0) {
      return std::nullopt;
    }
  }
  if (text.size() > kMaxDemangledBytes) return std::nullopt;
  if (!is_brief) return text;
  return is_rust ? brief_rust_name(text) : brief_cpp_name(text);
}

std::optional<std::string> decode_as(Language language, std::string_view name, bool is_brief) {
  switch (language) {
    case Language::ada:
      return decode_ada(name);
    case Language::fortran:
      return decode_fortran(name);
    case Language::go:
      return decode_go(is_brief ? brief_go_name(name) : name);
    case Language::haskell:
      return decode_haskell(name);
    case Language::ocaml:
      return decode_ocaml(name);
    default:
      if (is_brief && is_bare_template(name)) return brief_cpp_name(name);
      return name.starts_with('_') ? demangle_whole(std::string(name), is_brief) : std::nullopt;
  }
}

}  // namespace

std::optional<Demangling> parse_demangling(std::string_view word) {
  const std::string lower = absl::AsciiStrToLower(std::string(word));
  if (lower == "none") return Demangling::none;
  if (lower == "normal") return Demangling::normal;
  if (lower == "smart") return Demangling::smart;
  if (lower == "short") return Demangling::brief;
  return std::nullopt;
}

std::string demangle(std::string_view name, Demangling style, Language language) {
  if (style == Demangling::none || name.size() > kMaxMangledBytes) {
    return std::string(name);
  }
  const std::string_view stem = name.substr(0, name.find('@'));
  std::optional<std::string> text = decode_as(language, stem, style == Demangling::brief);
  if (!text) return std::string(name);
  if (style == Demangling::smart && language == Language::unknown)
    text = shorten_standard_names(*text);
  return text->append(name.substr(stem.size()));
}

}  // namespace op
