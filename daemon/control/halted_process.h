#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "libop/base/files/files.h"

namespace op {

// Why a process cannot run until someone else lets it. One that is only slow has no Halt.
struct Halt {
  std::string reason;    // with its remedy, in words that follow the process's name
  std::string switches;  // changes if it runs in between, as a process under strace does

  bool operator==(const Halt&) const = default;
};

// Nothing, too, if the process is hidden from this user. `root` has proc and sys in it.
std::optional<Halt> halt_of(pid_t process, const Path& root = "/");

}  // namespace op
