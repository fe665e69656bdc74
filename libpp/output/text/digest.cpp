#include "libpp/output/text/digest.h"

#include "libop/session/metrics/heap_metrics.h"
#include "libop/session/metrics/waiting.h"
#include "libpp/output/heap/heap_digest.h"
#include "libpp/output/waiting/waiting_text.h"
#include "libpp/report/heading.h"
#include "libpp/report/wording.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

constexpr Digest kDigests[] = {
    {is_wall_clock, write_waiting_digest},
    {heap::is_heap_metric, write_heap_digest},
};

}  // namespace

void write_digests(Selection& selection, const ReportRequest& request, OutputStream& out,
                   const Notify& notify) {
  if (request.no_header || request.reverse_sort || request.global_percent ||
      !request.profile.select.separate.empty()) {
    return;
  }
  for (const Digest& digest : kDigests) {
    const std::vector<Metric>& metrics = selection.info.metrics;
    // As it was asked: the selection's own lacks the words that a fleet's server has dealt with.
    Specification narrowed = parse_comparison(request.specification).profile;
    narrowed.events.clear();
    for (const MetricId id : sampled_metrics(selection)) {
      if (digest.covers(metrics[id])) narrowed.events.push_back(metrics[id].name);
    }
    if (narrowed.events.empty()) continue;
    digest.write({narrowed, request, notify}, out);
    std::erase_if(selection.profile.counts,
                  [&](const Count& count) { return digest.covers(metrics[count.metric]); });
    assign_classes(selection);
    if (!selection.profile.counts.empty()) out.write("\n");
  }
}

std::string digest_heading(const Selection& selection, uint64_t elapsed_ns, size_t runs) {
  return fmt::format("{}: {} elapsed{}", abbreviate(profile_title(selection), kLongestDigestName),
                     seconds_text(elapsed_ns), runs > 1 ? fmt::format(" in {} runs", runs) : "");
}

}  // namespace op
