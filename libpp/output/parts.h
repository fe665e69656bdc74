#pragma once

#include <string>
#include <vector>

#include "libpp/output/report.h"

// How formats show dimensions without knowing them. The results point into the selection.
namespace op {

// Process, thread and CPU. XML, JSON, CSV and pprof have fixed places for these.
bool is_classic(const Dimension& dimension);

// The other dimensions that the report keeps apart.
std::vector<const Dimension*> added_dimensions(const Selection& selection);

// Those, and every dimension that the session declares: for a format whose reader filters.
std::vector<const Dimension*> labelled_dimensions(const Selection& selection, bool with_classic);

// Some classes of one metric, which a picture adds up.
struct Part {
  std::string label;          // "state:blocked run:2", printable; empty for the whole metric
  std::vector<bool> classes;  // by class

  Amount of(const Amounts& amounts) const;
};

Part whole_metric(const Selection& selection, MetricId metric);

// One for each value of the dimensions that are kept apart, and none if there are none. A session's
// own separation by process, thread or CPU does not split a picture, but --separate does.
std::vector<Part> parts_of_metric(const Report& report, MetricId metric);

// For a picture, which has room for one event: the first that has samples. Says so if there are
// more.
MetricId event_to_draw(const Report& report);

}  // namespace op
