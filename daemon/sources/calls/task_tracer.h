#pragma once

#include <csignal>
#include <thread>

#include "daemon/sources/calls/probe_placer.h"

namespace op {

// Traces the profiled processes, on a thread of its own, so that a new thread, program or library
// waits until it has its probes. It writes nothing to their memory, and the kernel lets them go
// when that thread ends, however it ends.
class TaskTracer {
 public:
  // Throws if a command cannot be traced. A running process then gets a notice.
  TaskTracer(const RecorderSettings& settings, ProbePlacer& placer);
  TaskTracer(const TaskTracer&) = delete;
  TaskTracer& operator=(const TaskTracer&) = delete;
  ~TaskTracer();

 private:
  void attach();
  void attach_running(pid_t pid);
  void follow();
  void on_end(pid_t tid);
  void on_stop(pid_t tid, int status);
  void on_exec(pid_t pid);
  int signal_to_deliver(pid_t tid, int signal);

  const RecorderSettings& settings_;
  ProbePlacer& placer_;
  pid_t unstarted_command_ = 0;  // until its exec it is a copy of the recorder
  std::thread thread_;
};

}  // namespace op
