#pragma once

#include <string>

#include "libpp/output/text/digest.h"
#include "libpp/report/shaping/own_callers.h"

// The text views that only a wall-clock profile has.
namespace op {

// What they read: stacks, labels, and times fine enough to prove a deadlock.
inline constexpr ResolveOptions kWaitingNeeds = {.callers = true,
                                                 .every_dimension = true,
                                                 .most_counts = 500'000,
                                                 .demangling = Demangling::brief,
                                                 .ending = Ending::examined};

// Elapsed time, each group of threads by state, and the functions that the time went to.
void write_waiting_digest(const DigestRequest& request, OutputStream& out);

// --locks.
void write_locks_text(const Report& report, OutputStream& out);

// A `printable` paragraph for each.
std::vector<std::string> describe_deadlocks(const Selection& selection, OwnCallers& callers);
void write_deadlocks(const Selection& selection, OwnCallers& callers, OutputStream& out);

}  // namespace op
