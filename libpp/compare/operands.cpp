#include "libpp/compare/operands.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/session/legacy/legacy_session.h"
#include "libop/session/reading/session_reader.h"
#include "libop/session/writing/session_directory.h"
#include "libpp/select/sessions/session_finder.h"

namespace op {
namespace {

// A side before the words that both have are added.
struct SideWords {
  std::string label;
  Arguments words;
};

bool is_folder(const Path& path) {
  std::error_code error;
  return std::filesystem::is_directory(path, error);
}

bool is_session(const Path& path) {
  return is_folder(path) && (is_native_session(path) || is_legacy_session(path));
}

bool is_filter_word(const std::string& word) {
  const size_t colon = word.find(':');
  return colon != std::string::npos && word.find('/') > colon && !names_a_place(word) &&
         !is_folder(word);
}

std::string session_word(std::string_view name) {
  std::string word = "session:";
  for (const char c : name) word += c == ',' ? std::string("\\,") : std::string(1, c);
  return word;
}

// An archive of one session keeps it under the name that it had.
std::string archived_session(const Path& samples) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(samples, error)) {
    if (is_session(entry.path())) names.push_back(entry.path().filename());
  }
  return names.size() == 1 ? names.front() : kCurrentSession;
}

SideWords side_named(const std::string& word) {
  if (names_a_place(word)) return {word, {word}};
  const Path path = word;
  for (const Path& session_dir : {path, path / kDefaultSessionDir}) {
    if (is_folder(session_dir / "samples")) return {word, {"session-dir:" + session_dir.native()}};
  }
  if (const Path samples = path / Path(kSystemSessionDir).relative_path() / "samples";
      is_folder(samples)) {
    return {word, {"archive:" + word, session_word(archived_session(samples))}};
  }
  if (is_session(path) || is_session(path / kCurrentSession)) {
    return {word, {session_word(std::filesystem::absolute(path).native())}};
  }
  if (word.empty() || word.find('/') != std::string::npos) {
    fail("\"{}\" is neither a session directory nor an archive", printable(word));
  }
  return {word, {session_word(word)}};
}

SideRequest with_common_words(const SideWords& side, Arguments words) {
  words.insert(words.end(), side.words.begin(), side.words.end());
  return {side.label, parse_specification(words)};
}

}  // namespace

bool names_a_place(std::string_view word) {
  return word.starts_with("session:") || word.starts_with("session-dir:") ||
         word.starts_with("archive:");
}

SideRequests parse_sides(const Arguments& operands) {
  const bool both_in_braces = std::ranges::count(operands, "{") >= 2;
  Arguments common;
  std::vector<SideWords> sides;
  for (auto word = operands.begin(); word != operands.end(); ++word) {
    if (*word == "{") {
      const auto end = std::find(word, operands.end(), "}");
      if (end == operands.end() || std::find(word + 1, end, "{") != end) {
        fail("a {{ has no }} of its own. Braces stand alone: {{ A }} {{ B }}");
      }
      sides.push_back({absl::StrJoin(word, end + 1, " "), {word + 1, end}});
      word = end;
    } else if (word->starts_with('{') || word->ends_with('}')) {
      fail("the brace in \"{}\" must stand alone, in a pair: {{ A }} {{ B }}", printable(*word));
    } else if (both_in_braces || is_filter_word(*word)) {
      common.push_back(*word);
    } else {
      sides.push_back(side_named(*word));
    }
  }
  if (sides.empty()) {
    for (const char* name : {kPreviousSession, kCurrentSession}) {
      sides.push_back({name, {session_word(name)}});
    }
  }
  if (sides.size() != 2) {
    fail(
        "name two sides, before and after, or none to compare previous with current; this names "
        "{}. To choose a program on both sides, use image:NAME",
        sides.size());
  }
  return {with_common_words(sides[0], common), with_common_words(sides[1], common)};
}

}  // namespace op
