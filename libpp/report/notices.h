#pragma once

#include <string>
#include <vector>

#include "libpp/report/resolved_profile.h"

namespace op {

// Each notice is text for stderr about something worth acting on; a sound profile has none.

// Too few samples, lost or throttled ones, and gaps in a heap's record or in Python's frames.
std::vector<std::string> doubts_about_samples(const Selection& selection);

// Those, JIT code without names, and counted calls without callers.
std::vector<std::string> sample_notices(const Selection& selection);

// Those, then cut stacks (if it was resolved with `callers`) and what the binaries lack. Call it
// after the report is made, since binaries are read only as far as a report needs.
std::vector<std::string> profile_notices(const ResolvedProfile& profile);

// Only the binaries that have changed since they were sampled.
std::vector<std::string> changed_binary_notices(const ResolvedProfile& profile);

// For --stats: also what is wrong with binaries that have few samples.
std::vector<std::string> every_notice(const ResolvedProfile& profile);

// A sentence about their commonest cause.
std::string remedy_for_cut_stacks(const SessionInfo& info);

// For --verbose: the sessions, and the file that each image's names came from.
std::vector<std::string> describe_sources(const Selection& selection);
std::vector<std::string> describe_sources(const ResolvedProfile& profile);

// One of profile_notices().
std::string idle_threads_notice(size_t threads);

// Gives `notify` profile_notices(), after describe_sources() if `verbose`.
void tell_of_profile(const ResolvedProfile& profile, bool verbose, const Notify& notify);

// Passes each line on only once, since two profiles of one program would say most things twice.
Notify without_repeats(Notify notify);

}  // namespace op
