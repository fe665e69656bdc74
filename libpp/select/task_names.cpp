#include "libpp/select/task_names.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libop/session/processes.h"
#include "libpp/select/globs.h"

namespace op {
namespace {

constexpr size_t kShortCommandBytes = 72;
constexpr std::string_view kLeftOut = "...";

// A process that sets its title may put all of it, with paths, in its first argument.
std::string_view without_directory(std::string_view word) {
  const bool is_path = word.find_first_of(" =:") == word.npos && !word.starts_with('-');
  return is_path && !base_name(word).empty() ? base_name(word) : word;
}

std::string join_words(const std::vector<std::string_view>& words) {
  return fmt::format("{}", fmt::join(words, " "));
}

// Both ends stay, since the last argument is often the file that is worked on.
std::string cut_in_the_middle(const std::string& line) {
  if (line.size() <= kShortCommandBytes) return line;
  const auto start_of_character = [&](size_t at) {
    while (at > 0 && (line[at] & 0xc0) == 0x80) --at;
    return at;
  };
  constexpr size_t kTailBytes = kShortCommandBytes / 3;
  return fmt::format(
      "{}{}{}",
      line.substr(0, start_of_character(kShortCommandBytes - kTailBytes - kLeftOut.size())),
      kLeftOut, line.substr(start_of_character(line.size() - kTailBytes)));
}

// The different commands of one program.
struct ProgramUses {
  absl::flat_hash_set<Arguments> commands;
  absl::flat_hash_map<std::string_view, size_t> with_argument;

  void add(const Arguments& command) {
    if (!commands.insert(command).second) return;
    for (const std::string_view word :
         absl::flat_hash_set<std::string_view>(command.begin() + 1, command.end())) {
      ++with_argument[word];
    }
  }
  bool is_common(std::string_view word) const {
    return commands.size() > 1 && with_argument.at(word) * 2 > commands.size();
  }
};

// The program, its first operand, and as many of the last ones as fit.
std::vector<std::string_view> outer_operands(const std::vector<std::string_view>& words) {
  std::vector<std::string_view> kept = {words[0]};
  const auto is_worth_keeping = [&](std::string_view word) {
    return !word.starts_with('-') && word != kLeftOut && std::ranges::count(kept, word) == 0;
  };
  const auto first = std::find_if(words.begin() + 1, words.end(), is_worth_keeping);
  if (first == words.end()) return words;
  if (first != words.begin() + 1) kept.push_back(kLeftOut);
  kept.insert(kept.end(), {*first, kLeftOut});
  const auto gap = std::ssize(kept);
  for (auto word = words.end() - 1; word != first; --word) {
    if (!is_worth_keeping(*word)) continue;
    if (join_words(kept).size() + 1 + word->size() > kShortCommandBytes) break;
    kept.insert(kept.begin() + gap, *word);
  }
  return kept;
}

std::string shorten_command(const Arguments& command, const ProgramUses& uses) {
  std::vector<std::string_view> words(command.begin(), command.end());
  words[0] = without_directory(words[0]);
  if (std::string line = join_words(words); line.size() <= kShortCommandBytes) return line;
  std::ranges::transform(words, words.begin(), without_directory);
  if (std::string line = join_words(words); line.size() <= kShortCommandBytes) return line;

  std::vector<std::string_view> rare = {words[0]};
  for (size_t i = 1; i < words.size(); ++i) {
    if (!uses.is_common(command[i])) {
      rare.push_back(words[i]);
    } else if (rare.back() != kLeftOut) {
      rare.push_back(kLeftOut);
    }
  }
  const bool has_nothing_rare = rare.size() == 2 && rare.back() == kLeftOut;
  if (has_nothing_rare) rare = words;
  if (std::string line = join_words(rare); line.size() <= kShortCommandBytes) return line;
  return cut_in_the_middle(join_words(outer_operands(rare)));
}

// Links and titles vary a name: sh is dash, python3 is python3.11, and nginx says "nginx: worker".
bool starts_with_program(std::string_view line, const Image& application) {
  const std::string_view typed = base_name(line.substr(0, line.find_first_of(" :")));
  const std::string_view real = base_name(application.path);
  return !typed.empty() && (real.starts_with(typed) || real.ends_with(typed) ||
                            real.find(fmt::format("-{}-", typed)) != real.npos);
}

}  // namespace

ProcessCommands::ProcessCommands(const SessionInfo& info, const Profile& profile) : info_(info) {
  for (const Context& context : profile.contexts) {
    meet(context.run, context.pid, profile.images[context.application]);
  }
}

void ProcessCommands::meet(int32_t run, int32_t pid, const Image& application) {
  if (starts_with_program(command_line_of(info_, run, pid), application)) {
    named_by_their_line_.emplace(run, pid);
  }
}

Arguments ProcessCommands::of(int32_t run, int32_t pid, const Image& application) const {
  const std::string line = command_line_of(info_, run, pid);
  Arguments words = split(line, ' ');
  const bool is_anothers =
      named_by_their_line_.contains({run, pid}) && !starts_with_program(line, application);
  return words.empty() || is_anothers ? Arguments{application.path} : words;
}

bool names_command(const std::vector<std::string>& globs, const Arguments& command) {
  const std::string line = absl::StrJoin(command, " ");
  const size_t directory = command[0].size() - without_directory(command[0]).size();
  const auto fits = [&](const std::string& text) {
    return fits_any_pattern(globs, text) || fits_any_pattern(globs, text.substr(directory));
  };
  return fits(line) || fits(command[0]);
}

std::vector<std::string> tell_commands_apart(const std::vector<Arguments>& commands) {
  absl::flat_hash_map<std::string_view, ProgramUses> programs;
  for (const Arguments& command : commands) programs[command[0]].add(command);
  std::vector<std::string> lines;
  lines.reserve(commands.size());
  for (const Arguments& command : commands) {
    lines.push_back(shorten_command(command, programs.at(command[0])));
  }
  return lines;
}

}  // namespace op
