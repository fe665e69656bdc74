#include "libpp/report/symbol_patterns.h"

#include <algorithm>

#include "libpp/select/globs.h"
#include "libpp/symbolize/demangle.h"

namespace op {
namespace {

// "long ns::f<long>(int) const" gives "ns::f<long>".
std::string without_signature(const std::string& name) {
  size_t end = name.rfind(')');
  if (end == std::string::npos) return name;
  for (int depth = 1; depth > 0 && end > 0;) {
    --end;
    depth += (name[end] == ')') - (name[end] == '(');
  }
  size_t begin = end;
  for (int depth = 0; begin > 0 && (depth > 0 || name[begin - 1] != ' '); --begin) {
    const char c = name[begin - 1];
    depth += (c == '>' || c == ')') - (c == '<' || c == '(');
  }
  return name.substr(begin, end - begin);
}

// "Tree<int>::find<long>" gives "Tree::find".
std::string without_template_arguments(const std::string& name) {
  std::string plain;
  int depth = 0;
  for (const char c : name) {
    depth += c == '<' ? 1 : 0;
    if (depth == 0) plain += c;
    depth -= c == '>' && depth > 0 ? 1 : 0;
  }
  return depth == 0 ? plain : name;
}

bool names_symbol(const std::vector<std::string>& patterns, const std::string& mangled,
                  Language language) {
  if (fits_any_pattern(patterns, mangled)) return true;
  const std::string plain = demangle(mangled, Demangling::normal, language);
  const std::string brief = demangle(mangled, Demangling::brief, language);
  if (brief != mangled && fits_any_pattern(patterns, brief)) return true;
  if (plain == mangled) return false;
  if (language != Language::unknown) return fits_any_pattern(patterns, plain);
  const std::string smart = demangle(mangled, Demangling::smart);
  return fits_any_pattern(patterns, plain) || fits_any_pattern(patterns, smart) ||
         fits_any_pattern(patterns, without_signature(plain)) ||
         fits_any_pattern(patterns, without_signature(smart)) ||
         fits_any_pattern(patterns, without_template_arguments(without_signature(smart)));
}

}  // namespace

bool names_function(const std::vector<std::string>& patterns, const Function& function) {
  if (patterns.empty()) return false;
  return names_symbol(patterns, function.name, function.language) ||
         std::any_of(function.aliases.begin(), function.aliases.end(),
                     [&](const std::string& alias) {
                       return names_symbol(patterns, alias, function.language);
                     });
}

}  // namespace op
