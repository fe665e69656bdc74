#include "utils/operf/jit_preparation.h"

#include "libop/base/clock.h"

namespace op {

JitPreparation::JitPreparation(const OperfRequest& request, Notify notify)
    : request_(request),
      notify_(std::move(notify)),
      flags_(request.command, request.jit_flags, request.settings.unwind != UnwindMethod::none,
             notify_),
      start_ns_(wall_clock_ns()) {}

void JitPreparation::attach(const std::vector<pid_t>& processes) {
  bool has_found_one = false;
  for (const pid_t process : processes) {
    if (!is_jvm(process)) continue;
    has_found_one = true;
    if (writes_jit_dump(process)) continue;
    if (!request_.attach_java) {
      notify_(fmt::format("Process {} is Java. To get the names of its methods, add --attach-java",
                          process));
      continue;
    }
    try {
      attachments_.emplace_back(process, notify_);
      attached_.push_back(process);
    } catch (const Error& error) {
      notify_(
          fmt::format("Cannot attach to Java process {}: {}. To get the names of its methods, "
                      "start it under operf --jit-flags",
                      process, error.what()));
    }
  }
  if (request_.attach_java && !has_found_one) notify_("--attach-java found no HotSpot process");
}

void JitPreparation::clean_up(const std::vector<pid_t>& processes) const {
  flags_.clean_up(processes);
  for (const pid_t process : attached_) remove_jit_files(process, start_ns_);
}

}  // namespace op
