#pragma once

#include <functional>
#include <thread>

namespace op {

// How the recorder starts its own threads, and has them scheduled.

// Starts a thread that blocks every signal. With SIGXFSZ blocked, a write past the limit just
// fails. Throws std::system_error if no thread can be had.
std::thread start_quiet_thread(std::function<void()> work);

// The rest are about the calling thread, and do without whatever the kernel refuses.

void move_to_cpu(int cpu);

// Asks that it run as soon as it wakes, for a short turn. That needs no privilege, and does nothing
// before Linux 6.12.
void ask_for_prompt_turns();

// True if it now comes before every ordinary thread. Without privilege it gets prompt turns.
bool come_first_on_waking();

}  // namespace op
