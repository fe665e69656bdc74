#include "libpp/symbolize/standard_names.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <vector>

#include "libop/base/text.h"

namespace op {
namespace {

constexpr std::array<std::string_view, 6> kDefaultArguments = {
    "std::allocator<", "std::char_traits<", "std::less<",
    "std::equal_to<",  "std::hash<",        "std::default_delete<"};

// A template argument list whose end has not been reached yet.
struct OpenList {
  bool is_standard;
  std::vector<size_t> commas;
};

bool ends_with_standard_template(std::string_view text) {
  const size_t start = text.find_last_of(" <(,") + 1;
  const std::string_view name = text.substr(start);
  // The members of these are whatever the programmer chose.
  return name.starts_with("std::") && name != "std::pair" && name != "std::tuple" &&
         name != "std::variant";
}

bool is_default_argument(std::string_view argument) {
  return argument.ends_with('>') && !argument.ends_with("<void>") &&
         std::any_of(kDefaultArguments.begin(), kDefaultArguments.end(),
                     [&](std::string_view prefix) { return argument.starts_with(prefix); });
}

void close_list(std::string& text, OpenList list) {
  while (text.ends_with(' ')) text.pop_back();
  while (list.is_standard && !list.commas.empty() &&
         is_default_argument(trim(std::string_view(text).substr(list.commas.back() + 1)))) {
    text.resize(list.commas.back());
    list.commas.pop_back();
  }
  text += '>';
}

// How much of `rest` belongs to an operator's name, whose angle brackets do not pair up.
size_t operator_length(std::string_view rest) {
  constexpr std::string_view kWord = "operator";
  if (!rest.starts_with(kWord)) return 0;
  return std::min(rest.find_first_not_of("<>=-", kWord.size()), rest.size());
}

std::string drop_default_arguments(std::string_view name) {
  std::string text;
  std::vector<OpenList> open;
  while (!name.empty()) {
    const size_t length = std::max<size_t>(operator_length(name), 1);
    const char next = name.front();
    if (next == '>' && !open.empty()) {
      close_list(text, std::move(open.back()));
      open.pop_back();
    } else {
      if (next == '<') open.push_back({ends_with_standard_template(text), {}});
      if (next == ',' && !open.empty()) open.back().commas.push_back(text.size());
      text += name.substr(0, length);
    }
    name.remove_prefix(length);
  }
  return text;
}

}  // namespace

std::string shorten_standard_names(std::string_view name) {
  const std::string plain = absl::StrReplaceAll(
      std::string(name),
      {{"std::__cxx11::", "std::"}, {"std::__1::", "std::"}, {"[abi:cxx11]", ""}});
  return absl::StrReplaceAll(drop_default_arguments(plain),
                             {{"std::basic_string<char>", "std::string"},
                              {"std::basic_string<wchar_t>", "std::wstring"},
                              {"std::basic_string_view<char>", "std::string_view"},
                              {"std::basic_ostream<char>", "std::ostream"},
                              {"std::basic_istream<char>", "std::istream"},
                              {"std::basic_iostream<char>", "std::iostream"},
                              {"std::basic_streambuf<char>", "std::streambuf"},
                              {"std::basic_stringstream<char>", "std::stringstream"},
                              {"std::basic_ostringstream<char>", "std::ostringstream"},
                              {"std::basic_istringstream<char>", "std::istringstream"}});
}

}  // namespace op
