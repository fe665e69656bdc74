#pragma once

#include "daemon/collect/collector.h"
#include "libop/perf/records.h"

// From the kernel's records, live or in a file, to what the collector takes.
namespace op {

// Its views are the record's, and its value is the record's period.
Sample sample_of(const SampleRecord& record, uint64_t time_ns, MetricId metric);

// `metric` matters only for a sample.
void charge_record(Collector& collector, const Record& record, MetricId metric = 0);

}  // namespace op
