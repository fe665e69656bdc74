#pragma once

#include <vector>

#include "libop/session/reading/read_plan.h"
#include "libpp/select/selection.h"

namespace op {

// Fills in what is known of `selection.directories` before their samples are read: the
// dimensions, and the info and extent of those in our own format. OProfile's are always read whole.
void describe_sessions(Selection& selection);

// Reads them into its info, profile and warnings. Equal metrics become one, and counts get their
// weight_of().
void read_sessions(Selection& selection, const ReadPlan& plan);

// Makes one event of those that differ only in their unit mask.
void merge_unit_masks(Selection& selection);

// By metric: whether its samples stand for different numbers of events.
std::vector<bool> find_varied_periods(const Selection& selection);

// Its own, or its samples times the period if it was recorded without one.
uint64_t weight_of(const Count& count, const Metric& metric);

}  // namespace op
