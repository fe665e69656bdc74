#pragma once

namespace op {

// Raises the soft limit on open files, often only 1,024, as far as it goes.
void raise_descriptor_limit();

// For a thread that drains rings, which needs little time but cannot wait for its turn among
// thousands of busy threads. Does nothing without the privilege, or if the user chose a priority.
// Threads and processes that it starts do not inherit the favour.
void raise_thread_priority();

}  // namespace op
