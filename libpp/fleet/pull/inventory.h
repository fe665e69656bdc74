#pragma once

#include "libpp/fleet/pull/query.h"
#include "libpp/fleet/store/store.h"

namespace op::fleet {

// What one day holds of a series: one metric of one session, under one set of labels.
struct SeriesDay {
  uint64_t series = 0;
  uint32_t day = 0;
  std::string host;
  std::vector<std::string> labels;  // KEY=VALUE
  std::string metric;
  uint64_t session = 0;
  uint64_t metric_number = 0;  // in the session
  Interval time;
  uint64_t entries = 0;
  uint64_t samples = 0;
};

// What the query selects, by day and host. Throws if that is nothing, saying what there is.
std::vector<SeriesDay> take_inventory(const Store& store, const Query& query);

// A condition on the table of samples.
std::string period_condition(const Query& query);

// A table with a line for each host and set of labels.
std::string format_inventory(const std::vector<SeriesDay>& inventory);

}  // namespace op::fleet
