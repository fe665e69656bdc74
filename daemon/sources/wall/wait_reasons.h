#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

#include "daemon/sources/wall/task_files.h"

// What a sleeper waits for. Each of these gives one of the names in op::wait_reason.
namespace op {

// Null if the call alone does not tell.
const char* reason_for_call(const SleeperCall& call);

// The descriptor that a call reads or writes.
std::optional<int> descriptor_of(const SleeperCall& call);
const char* reason_for_file(mode_t mode);

// From the kernel function that it sleeps in: its `wchan`.
const char* reason_for_channel(std::string_view function);

}  // namespace op
