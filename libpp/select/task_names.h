#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "libop/base/options.h"
#include "libop/session/profile.h"
#include "libop/session/session_info.h"

namespace op {

// Finds what each process of a session was started as.
class ProcessCommands {
 public:
  // `info` must outlive it.
  explicit ProcessCommands(const SessionInfo& info);

  // Only the application's path, if no more was recorded. It is not yet `printable`.
  Arguments of(int32_t run, int32_t pid, const Image& application) const;

 private:
  std::map<std::tuple<int32_t, int32_t, std::string_view>, const Arguments*> known_;
};

// Whether a glob fits the whole line or its program, each with or without the program's directory.
bool names_command(const std::vector<std::string>& globs, const Arguments& command);

// A short line for each that still tells it from the others: a long one loses directories, and then
// the arguments that most commands of its program share. They are not yet `printable`.
std::vector<std::string> tell_commands_apart(const std::vector<Arguments>& commands);

}  // namespace op
