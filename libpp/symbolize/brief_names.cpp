#include "libpp/symbolize/brief_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

namespace op {
namespace {

constexpr size_t kUnpaired = std::string_view::npos;

bool is_word_letter(char letter) {
  return absl::ascii_isalnum(letter) || letter == '_';
}

// The length of "operator<<" or "operator()" at `at`, whose brackets are its name; else 0.
size_t operator_at(std::string_view name, size_t at) {
  constexpr std::string_view kWord = "operator";
  if (!name.substr(at).starts_with(kWord) || (at > 0 && is_word_letter(name[at - 1]))) return 0;
  const std::string_view rest = name.substr(at + kWord.size());
  for (const std::string_view sign :
       {"()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"}) {
    if (rest.starts_with(sign)) return kWord.size() + sign.size();
  }
  return 0;
}

// Just past the bracket that closes the one at `start`.
size_t past_pair(std::string_view name, size_t start, char open, char close) {
  size_t depth = 0;
  for (size_t at = start; at < name.size(); ++at) {
    if (name[at] == open) ++depth;
    if (name[at] == close && --depth == 0) return at + 1;
  }
  return kUnpaired;
}

// The same for angle brackets, which also occur alone: in operators, arrows and comparisons.
size_t past_arguments(std::string_view name, size_t start) {
  size_t depth = 0;
  for (size_t at = start; at < name.size();) {
    if (name[at] == '(') {
      at = past_pair(name, at, '(', ')');
    } else if (const size_t length = operator_at(name, at)) {
      at += length;
    } else if (name.substr(at).starts_with("->")) {
      at += 2;
    } else {
      if (name[at] == '<') ++depth;
      if (name[at++] == '>' && --depth == 0) return at;
    }
  }
  return kUnpaired;
}

size_t past_qualifiers(std::string_view name, size_t at) {
  for (const std::string_view word : {" const", " volatile", " &&", " &"}) {
    if (at != kUnpaired && name.substr(at).starts_with(word)) at += word.size();
  }
  return at;
}

}  // namespace

std::string brief_cpp_name(std::string_view name) {
  const std::string whole = absl::StrReplaceAll(
      std::string(name),
      {{"(anonymous namespace)::", ""}, {"std::__cxx11::", "std::"}, {"std::__1::", "std::"}});
  std::string brief;
  for (size_t at = 0; at < whole.size();) {
    if (const size_t length = operator_at(whole, at)) {
      brief.append(whole, at, length);
      at += length;
    } else if (whole[at] == '<') {
      if (brief.ends_with(' ')) brief.pop_back();  // "operator<< <char>"
      at = past_arguments(whole, at);
    } else if (whole[at] == '(') {
      if (brief.ends_with('!')) brief.pop_back();  // D's "writeln!(int)"
      at = past_qualifiers(whole, past_pair(whole, at, '(', ')'));
      if (brief.ends_with("operator")) brief += '!';
    } else if (whole.compare(at, 5, "[abi:") == 0) {
      at = past_pair(whole, at, '[', ']');
    } else {
      brief += whole[at++];
    }
    if (at == kUnpaired) return std::string(name);
  }
  return brief.empty() ? std::string(name) : brief;
}

std::string brief_rust_name(std::string_view name) {
  std::string brief;
  for (size_t at = 0; at < name.size();) {
    const bool follows_path = brief.ends_with("::");
    // Otherwise the bracket opens "<T as Trait>" or "<impl T>", which says whose method it is.
    const bool opens_arguments =
        name[at] == '<' && !brief.empty() &&
        (follows_path ? !name.substr(at).starts_with("<impl ") : is_word_letter(brief.back()));
    if (!opens_arguments) {
      brief += name[at++];
      continue;
    }
    if (follows_path) brief.resize(brief.size() - 2);
    at = past_arguments(name, at);
    if (at == kUnpaired) return std::string(name);
  }
  return brief;
}

std::string brief_go_name(std::string_view name) {
  std::string brief;
  for (size_t at = 0; at < name.size();) {
    if (name[at] != '[' || brief.empty() || !is_word_letter(brief.back())) {
      brief += name[at++];
      continue;
    }
    brief += "[...]";
    at = past_pair(name, at, '[', ']');
    if (at == kUnpaired) return std::string(name);
  }
  return brief;
}

bool is_bare_template(std::string_view name) {
  const size_t end = std::max<size_t>(
      operator_at(name, 0), std::ranges::find_if_not(name, is_word_letter) - name.begin());
  return end > 0 && name.ends_with('>') &&
         (name.substr(end).starts_with('<') || name.substr(end).starts_with(" <"));
}

}  // namespace op
