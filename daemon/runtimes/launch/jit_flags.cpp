#include "daemon/runtimes/launch/jit_flags.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <span>

#include "daemon/runtimes/jit/jit_process.h"
#include "libop/base/file_time.h"
#include "libop/base/program/installed.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

constexpr char kJavaOptions[] = "JAVA_TOOL_OPTIONS";
constexpr char kNodeOptions[] = "NODE_OPTIONS";
constexpr char kLeaveAlone[] = "--no-jit-flags leaves the command alone";

using Names = std::initializer_list<std::string_view>;

bool is_named(const std::string& word, Names names) {
  return std::ranges::find(names, base_name(word)) != names.end();
}

// The word that starts one of those programs. `java` after `grep` is only text, so each word before
// it must be a program that runs another, or look like an argument of one.
std::optional<size_t> find_launch(const std::vector<std::string>& command, Names programs) {
  const Names wrappers = {"env",  "nice",    "ionice", "taskset", "numactl", "chrt",
                          "time", "timeout", "stdbuf", "setsid",  "nohup"};
  for (size_t index = 0; index < command.size(); ++index) {
    const std::string& word = command[index];
    if (is_named(word, programs) && word.find('=') == std::string::npos) return index;
    const bool is_argument =
        index > 0 && (word.find_first_of("-0123456789") == 0 || absl::StrContains(word, '='));
    if (!is_argument && !is_named(word, wrappers)) break;
  }
  return std::nullopt;
}

// Whether the user has flags of their own with any of these parts.
bool has_own_java_flag(const std::vector<std::string>& command, Names parts) {
  const std::string flags =
      absl::StrJoin(command, " ") + Environment::of_this_process().get(kJavaOptions).value_or("");
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return flags.find(part) != std::string::npos; });
}

// Node's must be whole words, since a script may well take --profile.
bool has_own_node_flag(const std::vector<std::string>& command) {
  const std::string flags =
      fmt::format("{} {}", absl::StrJoin(command, " "),
                  Environment::of_this_process().get(kNodeOptions).value_or(""));
  const std::vector<std::string> words = absl::StrSplit(flags, absl::ByAnyChar(" ="));
  return std::ranges::any_of(words, [](const std::string& word) {
    return word.starts_with("--perf-basic-prof") || word.starts_with("--perf-prof") ||
           word == "--prof" || word == "--logfile";
  });
}

// Java 17 can write a perf map as it exits, which has no lines and no times. An older one must
// still start.
std::vector<std::string> perf_map_flags() {
  return {"-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockDiagnosticVMOptions",
          "-XX:+DumpPerfMapAtExit"};
}

bool is_newer(const Path& file, uint64_t since_ns) {
  struct stat status {};
  return lstat(file.c_str(), &status) == 0 && modified_ns(status) + kFileClockLagNs >= since_ns;
}

// V8 opens a log in the working directory whenever it writes a perf map.
void remove_node_files(uint64_t since_ns) {
  constexpr size_t kLargestIdleLog = 64 << 20;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(".", error)) {
    const std::vector<std::string> parts = split(entry.path().filename().native(), '-');
    if (parts.size() != 4 || parts[0] != "isolate" || parts[3] != "v8.log") continue;
    const std::optional<pid_t> pid = parse_number<pid_t>(parts[2]);
    if (!pid || is_running(*pid) || !is_newer(entry, since_ns)) continue;
    const std::optional<std::string> log = try_read_file(entry, kLargestIdleLog);
    if (!log || absl::StrContains(*log, "\ncode-creation,")) continue;  // someone asked for it
    std::filesystem::remove(entry, error);
    remove_jit_files(*pid, since_ns);
  }
}

}  // namespace

JitFlags::JitFlags(std::vector<std::string> command, JitFlagPolicy policy, bool with_stacks,
                   const Notify& notify)
    : command_(std::move(command)), start_ns_(wall_clock_ns()) {
  if (policy == JitFlagPolicy::none) return;
  const bool is_for_all = policy == JitFlagPolicy::all;
  const std::optional<size_t> java = is_for_all ? std::nullopt : find_launch(command_, {"java"});
  if (is_for_all || java) prepare_java(java, with_stacks, notify);

  // On the command line they would be inherited by worker threads, which may refuse them.
  const std::optional<size_t> node = find_launch(command_, {"node", "nodejs", "npm", "npx"});
  if ((!is_for_all && !node) || has_own_node_flag(command_)) return;
  node_options_ = "--perf-basic-prof --interpreted-frames-native-stack";
  // `env NODE_OPTIONS=... node` replaces the variable that it is given.
  const std::string assignment = std::string(kNodeOptions) + '=';
  for (std::string& word : std::span(command_).first(node.value_or(0))) {
    if (word.starts_with(assignment)) word.insert(assignment.size(), node_options_ + ' ');
  }
  notify(fmt::format("Added to {}: {} ({})", kNodeOptions, node_options_, kLeaveAlone));
}

void JitFlags::prepare_java(std::optional<size_t> word, bool with_stacks, const Notify& notify) {
  std::vector<std::string> flags;
  names_java_code_ =
      !has_own_java_flag(command_, {"jvmti_oprofile", "DumpPerfMapAtExit", "libperf-jvmti"});
  if (names_java_code_) {
    const std::optional<Path> agent = find_own_file(kJavaAgent);
    // The path ends at an equals sign, and the variable is split at spaces.
    const bool fits =
        agent && agent->native().find_first_of(word ? "=" : "= \t'\"") == std::string::npos;
    flags = fits ? std::vector{fmt::format("-agentpath:{}=optional", agent->native())}
                 : perf_map_flags();
  }
  if (with_stacks && !has_own_java_flag(command_, {"PreserveFramePointer"})) {
    flags.emplace_back("-XX:+PreserveFramePointer");
  }
  if (flags.empty()) return;
  if (word) {
    command_.insert(command_.begin() + static_cast<ptrdiff_t>(*word) + 1, flags.begin(),
                    flags.end());
  } else {
    java_options_ = absl::StrJoin(flags, " ");
  }
  notify(fmt::format("Added to {}: {} ({})", word ? "java's flags" : kJavaOptions,
                     printable(absl::StrJoin(flags, " ")), kLeaveAlone));
}

void JitFlags::edit_environment(Environment& environment) const {
  if (!java_options_.empty()) environment.prepend(kJavaOptions, java_options_, ' ');
  if (!node_options_.empty()) environment.prepend(kNodeOptions, node_options_, ' ');
}

void JitFlags::clean_up(const std::vector<pid_t>& processes) const {
  if (!node_options_.empty()) remove_node_files(start_ns_);
  if (!names_java_code_ && node_options_.empty()) return;
  for (const pid_t process : processes) {
    if (!is_running(process)) remove_jit_files(process, start_ns_);
  }
}

void remove_jit_files(pid_t process, uint64_t since_ns) {
  for (const std::string& file : {fmt::format("/tmp/.oprofile/jitdump/{}.dump", process),
                                  fmt::format("/tmp/perf-{}.map", process)}) {
    if (is_newer(file, since_ns)) std::remove(file.c_str());
  }
}

}  // namespace op
