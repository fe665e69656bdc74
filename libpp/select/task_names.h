#pragma once

#include <set>
#include <string>
#include <vector>

#include "libop/base/program/options.h"
#include "libop/session/profile.h"
#include "libop/session/session_info.h"

namespace op {

// Finds what each process of a session was started as. The session has one line for a process,
// although it may have run several programs.
class ProcessCommands {
 public:
  // `info` must outlive it. It meets the processes of `profile`.
  explicit ProcessCommands(const SessionInfo& info, const Profile& profile = {});

  void meet(int32_t run, int32_t pid, const Image& application);
  // Its words, which are not yet `printable`. They are only the application's path if there is no
  // line, or if that names another of the programs that the process was met with.
  Arguments of(int32_t run, int32_t pid, const Image& application) const;

 private:
  const SessionInfo& info_;
  std::set<std::pair<int32_t, int32_t>> named_by_their_line_;
};

// Whether a glob fits the whole line or its program, each with or without the program's directory.
bool names_command(const std::vector<std::string>& globs, const Arguments& command);

// A short line for each that still tells it from the others: a long one loses directories, and then
// the arguments that most commands of its program share. They are not yet `printable`.
std::vector<std::string> tell_commands_apart(const std::vector<Arguments>& commands);

}  // namespace op
