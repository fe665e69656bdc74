#include "libpp/report/measure.h"

#include <fmt/format.h>

#include <algorithm>

#include "libop/session/metrics/exact_counts.h"
#include "libop/session/metrics/heap_metrics.h"
#include "libop/session/metrics/waiting.h"
#include "libpp/report/wording.h"

namespace op {

Measure::Measure(const Metric& metric)
    : unit_(metric.unit),
      is_weight_(metric.exact || metric.combining == Combining::level ||
                 ((metric.unit != Unit::events || !metric.quantity.empty()) &&
                  metric.quantity != kCpuTime)),
      title_(heap::column_title(metric)) {
  if (counts_calls(metric)) title_ = kCallQuantity;
  if (counts_lines(metric)) title_ = kRunQuantity;
}

std::string Measure::text(Amount amount) const {
  return is_time() ? milliseconds_text(amount.weight) : std::to_string(of(amount));
}

std::string_view Measure::text_unit() const {
  if (is_time()) return "ms";
  // The title of a count says what is counted.
  return unit_ == Unit::events && !title_.empty() ? title_ : unit();
}

std::string Measure::in_words(Amount amount) const {
  return fmt::format("{} {}", text(amount), text_unit());
}

size_t Measure::extra_width(Amount largest, size_t usual) const {
  if (!is_weight_) return 0;
  return std::max({usual, title().size(), text(largest).size()}) - usual;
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
  if (counts_calls(metric) || counts_lines(metric)) return "exactly";
  std::string words = fmt::format("in {}, ", Measure(metric).text_unit());
  if (is_wall_clock(metric)) return words + "added up over threads";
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
