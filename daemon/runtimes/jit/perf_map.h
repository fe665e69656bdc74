#pragma once

#include <optional>

#include "daemon/runtimes/jit/code_history.h"
#include "daemon/runtimes/jit/file_window.h"
#include "libop/session/profile.h"

namespace op {

// /tmp/perf-PID.map has a line "START SIZE NAME" for each piece of code, in hex and without times.

// The last entry for an address wins. Gives how many of the wanted entries were partly or wholly
// hidden by a later one with another name. Lines that make no sense are passed over.
uint64_t scan_perf_map(FileWindow& file, CodeHistory& history);

// For a map that another process may have added to since a fork, so that no entry wins. Each is
// given a time of its own: ask `history` about all time.
void scan_inherited_perf_map(FileWindow& file, CodeHistory& history);

// Whether it ends with a whole line, as it does once a runtime that buffers its writes is done.
bool perf_map_looks_whole(FileWindow& file);

// Nothing if the file has been rewritten since the scan. The symbol's offset is left at 0.
std::optional<SavedSymbol> read_perf_map_symbol(FileWindow& file, const JitCode& code);

}  // namespace op
