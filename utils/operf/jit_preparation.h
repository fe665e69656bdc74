#pragma once

#include <list>

#include "daemon/runtimes/launch/jit_flags.h"
#include "daemon/runtimes/launch/jvm_attach.h"
#include "utils/operf/command_line.h"

namespace op {

// Gets the Java and Node.js processes of one run to tell of their code, and tidies up after them.
class JitPreparation {
 public:
  JitPreparation(const OperfRequest& request, Notify notify);

  // For a command.
  const JitFlags& flags() const { return flags_; }
  // For running processes: attaches to those that are Java, or says how to.
  void attach(const std::vector<pid_t>& processes);
  // Before their files are last read.
  void detach() { attachments_.clear(); }
  // After that, given the processes that were recorded.
  void clean_up(const std::vector<pid_t>& processes) const;

 private:
  const OperfRequest& request_;
  const Notify notify_;
  const JitFlags flags_;
  const uint64_t start_ns_;
  std::list<JvmAttachment> attachments_;
  std::vector<pid_t> attached_;
};

}  // namespace op
