#pragma once

#include <string>
#include <vector>

#include "libpp/select/selection.h"

namespace op {

// Fills in the classes from the counts and arcs.
void assign_classes(Selection& selection);

// The dimensions in which the classes differ. They point into the selection.
std::vector<const Dimension*> split_dimensions(const Selection& selection);

// That of a text report's columns, the event for a lone class. Throws if there are two.
const Dimension& column_dimension(const Selection& selection);

// "CPU_CLOCK:250000", "cpu:1", "tgid:42" or "tid:43".
std::string class_label(const Selection& selection, const ClassKey& key,
                        const Dimension& dimension);

// The metrics that have samples, in report order.
std::vector<MetricId> sampled_metrics(const Selection& selection);

}  // namespace op
