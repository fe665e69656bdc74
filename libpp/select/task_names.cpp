#include "libpp/select/task_names.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "libop/base/text.h"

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
  if (join_words(rare).size() > kShortCommandBytes) {
    std::erase_if(rare, [](std::string_view word) { return word.starts_with('-'); });
    rare.insert(rare.begin() + std::min<ptrdiff_t>(1, std::ssize(rare)), kLeftOut);
    const auto both_left_out = [](auto a, auto b) { return a == kLeftOut && b == kLeftOut; };
    rare.erase(std::unique(rare.begin(), rare.end(), both_left_out), rare.end());
  }
  return cut_in_the_middle(join_words(rare));
}

}  // namespace

ProcessCommands::ProcessCommands(const SessionInfo& /*info*/) {}

Arguments ProcessCommands::of(int32_t run, int32_t pid, const Image& application) const {
  const auto found = known_.find({run, pid, application.path});
  return found != known_.end() ? *found->second : Arguments{application.path};
}

bool names_command(const std::vector<std::string>& globs, const Arguments& command) {
  const std::string line = absl::StrJoin(command, " ");
  const size_t directory = command[0].size() - without_directory(command[0]).size();
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    return std::ranges::any_of(std::array{&line, &command[0]}, [&](const std::string* text) {
      return glob == *text || fnmatch(glob.c_str(), text->c_str(), 0) == 0 ||
             fnmatch(glob.c_str(), text->c_str() + directory, 0) == 0;
    });
  });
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
