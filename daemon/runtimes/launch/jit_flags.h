#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libop/base/error.h"
#include "libop/base/program/environment.h"

namespace op {

enum class JitFlagPolicy {
  none,
  named,  // for a java or node that the command line itself starts
  all,    // through the environment, for any that it may come to start
};

inline constexpr char kJavaAgent[] = "libjvmti_oprofile.so";

// What makes Java and Node.js tell of their code, added to one run of a command.
class JitFlags {
 public:
  // Says what it adds.
  JitFlags(std::vector<std::string> command, JitFlagPolicy policy, bool with_stacks,
           const Notify& notify);

  const std::vector<std::string>& command() const { return command_; }
  bool prepares_node() const { return !node_options_.empty(); }
  void edit_environment(Environment& environment) const;

  // Deletes the files that the flags made the runtimes write, once those have ended.
  void clean_up(const std::vector<pid_t>& processes) const;

 private:
  // By flags after that word of the command, or without one through the environment.
  void prepare_java(std::optional<size_t> word, bool with_stacks, const Notify& notify);

  std::vector<std::string> command_;
  std::string java_options_;
  std::string node_options_;
  bool names_java_code_ = false;
  uint64_t start_ns_;
};

// The dump that our agent writes for a virtual machine that has ended or stopped reporting, and the
// perf map, if that was asked for instead. Files from before `since_ns` stay.
void remove_jit_files(pid_t process, uint64_t since_ns);

}  // namespace op
