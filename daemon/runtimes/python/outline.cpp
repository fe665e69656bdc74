#include "daemon/runtimes/python/outline.h"

#include <algorithm>

namespace op::python {
namespace {

// The length of the string literal that `text` starts with.
size_t literal_length(std::string_view text) {
  const bool is_triple = text.starts_with(R"(""")") || text.starts_with("'''");
  const std::string_view quote = text.substr(0, is_triple ? 3 : 1);
  for (size_t at = quote.size(); at < text.size(); ++at) {
    if (text[at] == '\\') {
      at += text.substr(at + 1).starts_with("\r\n") ? 2 : 1;
    } else if (text.substr(at).starts_with(quote)) {
      return at + quote.size();
    }
  }
  return text.size();
}

// The length of the logical line that `text` starts with, its end included.
size_t statement_length(std::string_view text) {
  int brackets = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\n' && brackets <= 0) return at + 1;
    if (c == '(' || c == '[' || c == '{') ++brackets;
    if (c == ')' || c == ']' || c == '}') --brackets;
    if (c == '\\') at += text.substr(at + 1).starts_with("\r\n") ? 2 : 1;
    if (c == '"' || c == '\'') at += literal_length(text.substr(at)) - 1;
    if (c == '#') at = std::min(text.find('\n', at), text.size()) - 1;
  }
  return text.size();
}

bool take_keyword(std::string_view& text, std::string_view keyword) {
  const size_t next = text.find_first_not_of(" \t", keyword.size());
  if (!text.starts_with(keyword) || next == keyword.size() || next == text.npos) return false;
  text.remove_prefix(next);
  return true;
}

}  // namespace

Outline::Outline(std::string_view source) {
  if (source.starts_with("\xef\xbb\xbf")) source.remove_prefix(3);
  for (uint32_t line = 1; !source.empty();) {
    const std::string_view text = source.substr(0, statement_length(source));
    add_statement(line, text);
    line += std::ranges::count(text, '\n');
    source.remove_prefix(text.size());
  }
}

void Outline::add_statement(uint32_t line, std::string_view text) {
  const size_t indent = text.find_first_not_of(" \t\f\r\n");
  if (indent == text.npos || text[indent] == '#') return;
  text.remove_prefix(indent);
  while (open_ != kTopLevel && scopes_[open_].indent >= indent) open_ = scopes_[open_].parent;
  Statement& statement = statements_[line] = {.scope = open_};
  if (text.starts_with('@')) statement.defined = scopes_.size();
  const bool is_class = take_keyword(text, "class");
  take_keyword(text, "async");
  if (!is_class && !take_keyword(text, "def")) return;
  const std::string_view name = text.substr(0, text.find_first_of(" \t(:[\\"));
  scopes_.push_back({std::string(name), is_class, indent, open_});
  statement.defined = open_ = scopes_.size() - 1;
}

std::string Outline::qualify(std::string_view name, uint32_t first_line) const {
  constexpr size_t kLongestName = 1024;
  std::string qualified(name);
  const auto after = statements_.upper_bound(first_line);
  if (after == statements_.begin() || name == "<module>") return qualified;
  const auto& [line, statement] = *std::prev(after);
  const bool is_defined_there = line == first_line && statement.defined < scopes_.size() &&
                                scopes_[statement.defined].name == name;
  // On a line with a definition, a lambda may belong to either scope.
  const bool is_nameless = name.starts_with('<') && statement.defined == kTopLevel;
  if (!is_defined_there && !is_nameless) return qualified;
  for (size_t scope = statement.scope; scope != kTopLevel; scope = scopes_[scope].parent) {
    if (qualified.size() + scopes_[scope].name.size() > kLongestName) return std::string(name);
    qualified.insert(0, scopes_[scope].name + (scopes_[scope].is_class ? "." : ".<locals>."));
  }
  return qualified;
}

}  // namespace op::python
