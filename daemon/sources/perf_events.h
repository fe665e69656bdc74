#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "libop/base/files/unique_fd.h"

namespace op {

// What several sources do with their perf events.

// Gives each of the event's records a time, by RecordClock.
void time_by_record_clock(perf_event_attr& attr);

// Of an event whose read_format is 0.
std::optional<uint64_t> read_count(const UniqueFd& event);

// The number by which its records name it. `what` is for the message if that fails.
uint64_t id_of_event(const UniqueFd& event, std::string_view what);

// Whether an event that can be done without may keep this descriptor. Binaries need them more.
bool is_affordable(int fd);

// An event that is not inherited. While a thread has one, the kernel does not swap its events with
// a child's, at the price of slower switches. Empty if it cannot be had or afforded.
UniqueFd pin_events_of(pid_t thread);

}  // namespace op
