#include "libpp/report/measure.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {

Measure::Measure(const Metric& metric)
    : unit_(metric.unit),
      is_weight_(metric.exact || metric.combining == Combining::level ||
                 (metric.unit != Unit::events && metric.quantity != kCpuTime)) {}

std::string Measure::in_words(Amount amount) const {
  return fmt::format("{} {}", of(amount), unit());
}

size_t Measure::extra_width(Amount largest, size_t usual) const {
  if (!is_weight_) return 0;
  return std::max({usual, unit().size(), std::to_string(largest.weight).size()}) - usual;
}

std::vector<Measure> class_measures(const Selection& selection) {
  std::vector<Measure> measures;
  measures.reserve(selection.classes.size());
  for (const ClassKey& key : selection.classes) {
    measures.emplace_back(selection.info.metrics[key.metric]);
  }
  return measures;
}

std::string describe_measuring(const Metric& metric) {
  std::string words = fmt::format("in {}, ", unit_name(metric.unit));
  if (metric.exact) {
    words += "exactly";
  } else if (metric.frequency_hz != 0) {
    words += fmt::format("sampled at {} Hz", metric.frequency_hz);
  } else {
    words += metric.count != 0 ? fmt::format("sampled every {}", metric.count) : "sampled";
  }
  return metric.combining == Combining::level ? words + ", at its highest" : words;
}

}  // namespace op
