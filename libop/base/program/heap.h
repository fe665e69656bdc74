#pragma once

namespace op {

// For a tool that builds large tables and soon exits: puts the start of the heap on huge pages,
// and reuses freed memory instead of returning it. Page faults are otherwise a third of a report's
// time. Call it first in main().
void tune_heap_for_short_run();

}  // namespace op
