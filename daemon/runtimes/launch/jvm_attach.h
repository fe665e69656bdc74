#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "libop/base/error.h"

namespace op {

// Whether it is a HotSpot virtual machine.
bool is_jvm(pid_t process);
// Whether an agent reports its code already.
bool writes_jit_dump(pid_t process);

// Has a running virtual machine tell of its code while this lives, through the mechanism that jcmd
// uses. It loads our agent, and failing that asks for a perf map.
class JvmAttachment {
 public:
  // Throws, having done nothing that the process could notice, if it is not sure to be harmless.
  JvmAttachment(pid_t process, const Notify& notify);
  JvmAttachment(const JvmAttachment&) = delete;
  JvmAttachment& operator=(const JvmAttachment&) = delete;
  // Stops the agent, or has the map written again with the methods compiled since.
  ~JvmAttachment();

 private:
  void start_listener() const;
  bool load_agent(const std::string& options) const;
  bool write_perf_map() const;
  std::string ask(const std::vector<std::string>& words) const;

  const pid_t process_;
  const pid_t inner_pid_;  // in its own PID namespace
  const std::string socket_;
  std::string agent_;  // empty if it was not loaded
};

}  // namespace op
