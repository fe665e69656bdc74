#include "daemon/control/settings/shell_assignments.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "libop/base/error.h"

namespace op {
namespace {

constexpr std::string_view kShellBlanks = " \t\r";

bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

class AssignmentReader {
 public:
  explicit AssignmentReader(std::string_view text) : rest_(text) {}

  std::map<std::string, std::string> read_all() {
    std::map<std::string, std::string> values;
    for (take_blanks(); !rest_.empty(); take_blanks()) {
      if (take("\n") || take(";") || take_keyword()) continue;
      name_ = name_ahead();
      if (name_.empty()) {
        take_count(rest_.find('\n'));  // a comment or a command
      } else {
        take_count(name_.size() + 1);
        values[name_] = take_value();
      }
    }
    return values;
  }

 private:
  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view take_count(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string take_blanks() {
    std::string blanks;
    do {
      blanks += take_count(rest_.find_first_not_of(kShellBlanks));
    } while (take("\\\n"));
    return blanks;
  }

  bool take_keyword() {
    for (const std::string_view word : {"export", "readonly", "declare -x"}) {
      if (rest_.starts_with(word) && rest_.size() > word.size() &&
          is_one_of(rest_[word.size()], kShellBlanks)) {
        return take(word);
      }
    }
    return false;
  }

  // Of "NAME=" or "NAME[0]="; empty if something else comes next.
  std::string_view name_ahead() const {
    size_t size = 0;
    while (size < rest_.size() &&
           (absl::ascii_isalnum(rest_[size]) || is_one_of(rest_[size], "_[]"))) {
      ++size;
    }
    return rest_.substr(size).starts_with('=') ? rest_.substr(0, size) : std::string_view();
  }

  bool at_end_of_word() const {
    return rest_.empty() || is_one_of(rest_[0], ";\n") || is_one_of(rest_[0], kShellBlanks);
  }

  // A shell would run the `b` of `DIR=/a b`. OProfile wrote paths that way, so it joins the value.
  std::string take_value() {
    std::string value;
    while (true) {
      while (!at_end_of_word()) value += take_piece();
      const std::string blanks = take_blanks();
      if (at_end_of_word() || rest_[0] == '#' || !name_ahead().empty()) return value;
      value += blanks;
    }
  }

  std::string take_piece() {
    if (take("\\\n")) return {};
    if (take("$'")) return take_c_string();
    if (take("'")) return std::string(take_quoted('\'', /*has_escapes=*/false));
    if (take("\"")) {
      return absl::StrReplaceAll(
          std::string(take_quoted('"', /*has_escapes=*/true)),
          {{"\\\n", ""}, {"\\\\", "\\"}, {"\\\"", "\""}, {"\\$", "$"}, {"\\`", "`"}});
    }
    take("\\");
    return std::string(take_count(1));
  }

  std::string take_c_string() {
    std::string raw;
    if (!absl::CUnescape(std::string(take_quoted('\'', /*has_escapes=*/true)), &raw)) {
      fail("{} has an escape that makes no sense inside $'...'", name_);
    }
    return raw;
  }

  std::string_view take_quoted(char quote, bool has_escapes) {
    size_t size = 0;
    while (size < rest_.size() && rest_[size] != quote) {
      size += has_escapes && rest_[size] == '\\' ? 2 : 1;
    }
    if (size >= rest_.size()) fail("{} has a {} that is never closed", name_, quote);
    return take_count(size + 1).substr(0, size);
  }

  std::string_view rest_;
  std::string name_;  // whose value is being read
};

}  // namespace

std::map<std::string, std::string> read_shell_assignments(std::string_view text) {
  const std::string lines = absl::StrReplaceAll(std::string(text), {{"\r\n", "\n"}});
  return AssignmentReader(lines).read_all();
}

std::string shell_quoted(const std::string& value) {
  const bool plain = std::all_of(value.begin(), value.end(), [](char c) {
    return absl::ascii_isalnum(c) || is_one_of(c, "-_:,./=+@");
  });
  return plain ? value : "$'" + absl::CEscape(value) + "'";
}

}  // namespace op
