#include "libpp/compare/stable_names.h"

#include <algorithm>

namespace op {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::string_view kLowerHexDigits = "0123456789abcdef";

// Each is followed by a number: gcc's, then LLVM's.
constexpr std::string_view kNumberedSuffixes[] = {
    ".isra.", ".constprop.", ".part.",   ".cold.",       ".clone.",      ".lto_priv.",
    ".llvm.", ".__uniq.",    ".__part.", ".localalias.", ".specialized."};
constexpr std::string_view kBareSuffixes[] = {".cold", ".localalias"};

struct SerialNumber {
  std::string_view after;
  std::string_view digits = kDecimalDigits;
};

constexpr SerialNumber kSerialNumbers[] = {
    {"#"},                     // gcc's {lambda()#2} and Rust's {closure#0}
    {"$_"},                    // clang's lambdas
    {"._omp_fn."},             // the bodies of OpenMP's loops
    {".omp_outlined."},        // and clang's
    {".func"},                 // Go's closures
    {".gowrap"},               // and what its go statements start
    {"$$Lambda$"},             // Java's classes for lambdas
    {"/0x", kLowerHexDigits},  // and the addresses in their names
    {".0x", kLowerHexDigits},
    {"fn_0x", kLowerHexDigits},  // functions without a name
};

// Java's lambda$main$0.
bool ends_with_java_lambda(std::string_view text) {
  if (!text.ends_with('$')) return false;
  text.remove_suffix(1);
  const size_t dollar = text.rfind('$');
  return dollar != std::string_view::npos && text.substr(0, dollar).ends_with("lambda");
}

std::string_view without_last_suffix(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_last_not_of(kDecimalDigits) + 1);
  const auto cut = [&](const auto& suffixes) {
    for (const std::string_view suffix : suffixes) {
      if (stem.size() > suffix.size() && stem.ends_with(suffix)) {
        return stem.substr(0, stem.size() - suffix.size());
      }
    }
    return name;
  };
  return stem.size() < name.size() ? cut(kNumberedSuffixes) : cut(kBareSuffixes);
}

}  // namespace

std::string_view without_clone_suffixes(std::string_view name) {
  for (size_t size = 0; size != name.size();) {
    size = name.size();
    name = without_last_suffix(name);
  }
  return name;
}

std::string_view without_source_position(std::string_view name) {
  while (true) {
    const size_t colon = name.find_last_not_of(kDecimalDigits);
    if (colon == std::string_view::npos || colon + 1 == name.size() || name[colon] != ':') {
      return name;
    }
    name = name.substr(0, colon);
  }
}

std::string without_serial_numbers(std::string_view name) {
  std::string plain;
  size_t copied = 0;
  for (size_t at = 1; at < name.size(); ++at) {
    const char first = name[at];
    if ((first < '0' || first > '9') && name[at - 1] != 'x') continue;
    const std::string_view head = name.substr(0, at);
    const auto* kind = std::ranges::find_if(
        kSerialNumbers, [&](const SerialNumber& each) { return head.ends_with(each.after); });
    if (kind == std::end(kSerialNumbers) && !ends_with_java_lambda(head)) continue;
    const std::string_view digits =
        kind == std::end(kSerialNumbers) ? kDecimalDigits : kind->digits;
    const size_t end = std::min(name.find_first_not_of(digits, at), name.size());
    if (end == at) continue;
    plain.append(name.substr(copied, at - copied)) += '*';
    copied = at = end;
  }
  return plain.append(name.substr(copied));
}

}  // namespace op
