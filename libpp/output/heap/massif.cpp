#include "libpp/output/heap/massif.h"

#include <algorithm>
#include <map>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libpp/output/parts.h"
#include "libpp/report/heading.h"
#include "libpp/report/measure.h"
#include "libpp/select/classes.h"
#include "libpp/select/image_patterns.h"
#include "libpp/select/sample_filter.h"
#include "libpp/select/sessions/runs.h"

namespace op {
namespace {

// For ms_print a comment begins at any '#'.
std::string massif_text(std::string_view text) {
  std::string safe = printable(text);
  std::ranges::replace(safe, '#', '_');
  return safe;
}

// A count on its way from the allocator to the outermost caller.
struct MassifCursor {
  StackId stack = 0;
  uint32_t levels_passed = 0;  // of that frame's inlined functions
  uint64_t value = 0;
};

struct MassifSnapshot {
  uint64_t total = 0;
  std::vector<MassifCursor> counts;
};

class MassifWriter {
 public:
  MassifWriter(const Report& report, OutputStream& out)
      : report_(report),
        resolved_(report.profile),
        selection_(resolved_.selection()),
        threshold_(report.request.threshold.value_or(1)),
        out_(out) {}

  void write();

 private:
  using Snapshots = std::map<std::pair<int32_t, uint64_t>, MassifSnapshot>;  // by run and time

  MetricId choose_metric() const;
  Snapshots gather(MetricId metric) const;
  void write_head(size_t number, uint64_t time_ms, uint64_t total, std::string_view tree);
  void write_node(const std::string& label, const MassifSnapshot& node, size_t depth,
                  uint64_t whole);
  std::string label_of(FrameId frame, uint32_t levels_passed) const;

  const Report& report_;
  const ResolvedProfile& resolved_;
  const Selection& selection_;
  const double threshold_;
  OutputStream& out_;
};

MetricId MassifWriter::choose_metric() const {
  for (const MetricId id : sampled_metrics(selection_)) {
    if (selection_.info.metrics[id].combining == Combining::level) return id;
  }
  const MetricId id = event_to_draw(report_);
  const Metric& metric = selection_.info.metrics[id];
  if (metric.unit != Unit::bytes) {
    report_.notify(fmt::format("warning: readers of this format will show {} of {} as bytes.",
                               Measure(metric).unit(), printable(metric.name)));
  }
  return id;
}

// Each reading of a level is a snapshot. Any other metric makes one.
MassifWriter::Snapshots MassifWriter::gather(MetricId id) const {
  const Metric& metric = selection_.info.metrics[id];
  const Measure measure(metric);
  const uint64_t end_ns = selection_.time.value_or(recorded_interval(selection_)).end_ns;
  Snapshots snapshots;
  for (const Count& count : resolved_.profile().counts) {
    if (count.metric != id) continue;
    const int32_t run = resolved_.profile().contexts[count.context].run;
    MassifSnapshot& snapshot =
        snapshots[metric.combining == Combining::level ? std::pair(run, count.begin_ns)
                                                       : std::pair(kMerged, end_ns)];
    snapshot.counts.push_back({count.stack, 0, measure.of(amount_of(count))});
    snapshot.total += snapshot.counts.back().value;
  }
  return snapshots;
}

void MassifWriter::write() {
  out_.print("desc: (oprofile-ng)\ncmd: {}\ntime_unit: ms\n",
             massif_text(profile_title(selection_)));
  write_head(0, 0, 0, "empty");
  if (resolved_.profile().counts.empty()) return;
  for (const Dimension* each : split_dimensions(selection_)) {
    if (!each->in_context()) continue;
    report_.notify(
        fmt::format("warning: this format has one tree, for every {}; {}:VALUE selects one.",
                    printable(each->title), printable(each->tag)));
  }
  const Snapshots snapshots = gather(choose_metric());
  const auto peak =
      std::ranges::max_element(snapshots, {}, [](const auto& each) { return each.second.total; });
  // Of several runs, the one with the peak.
  const int32_t run = peak->first.first;
  const RunInfo* described = run_numbered(selection_.info, run);
  const uint64_t start_ns =
      described != nullptr ? described->start_ns : recorded_interval(selection_).begin_ns;
  size_t number = 0;
  for (const auto& [key, snapshot] : snapshots) {
    if (key.first != run) continue;
    write_head(++number, (key.second - std::min(key.second, start_ns)) / kMillisecondNs,
               snapshot.total, key == peak->first ? "peak" : "detailed");
    write_node("(heap allocation functions) malloc/new/new[], --alloc-fns, etc.", snapshot, 0,
               snapshot.total);
  }
}

void MassifWriter::write_head(size_t number, uint64_t time_ms, uint64_t total,
                              std::string_view tree) {
  out_.print(
      "#-----------\nsnapshot={}\n#-----------\ntime={}\nmem_heap_B={}\nmem_heap_extra_B=0\n"
      "mem_stacks_B=0\nheap_tree={}\n",
      number, time_ms, total, tree);
}

void MassifWriter::write_node(const std::string& label, const MassifSnapshot& node, size_t depth,
                              uint64_t whole) {
  constexpr size_t kDeepest = 200;  // the most that Massif can be asked for
  std::map<std::pair<FrameId, uint32_t>, MassifSnapshot> by_caller;
  for (const MassifCursor& cursor : node.counts) {
    if (is_root(cursor.stack) || depth == kDeepest) continue;
    const Stack& stack = resolved_.profile().stacks[cursor.stack];
    MassifSnapshot& caller = by_caller[{stack.frame, cursor.levels_passed}];
    caller.total += cursor.value;
    caller.counts.push_back(cursor.levels_passed + 1 < resolved_.sites(stack.frame).size()
                                ? MassifCursor{cursor.stack, cursor.levels_passed + 1, cursor.value}
                                : MassifCursor{stack.parent, 0, cursor.value});
  }
  std::vector<const decltype(by_caller)::value_type*> shown;
  Amount small;  // places, and their sum
  for (const auto& caller : by_caller) {
    if (reaches_threshold(percent(caller.second.total, whole), threshold_)) {
      shown.push_back(&caller);
    } else {
      small += {1, caller.second.total};
    }
  }
  std::ranges::stable_sort(shown, std::greater(), [](auto* each) { return each->second.total; });
  out_.print("{:{}}n{}: {} {}\n", "", depth, shown.size() + (small.samples != 0 ? 1 : 0),
             node.total, label);
  for (const auto* caller : shown) {
    write_node(label_of(caller->first.first, caller->first.second), caller->second, depth + 1,
               whole);
  }
  if (small.samples == 0) return;
  out_.print("{:{}}n0: {} in {} {} below massif's threshold ({:.2f}%)\n", "", depth + 1,
             small.weight, small.samples, small.samples == 1 ? "place," : "places, all",
             threshold_);
}

std::string MassifWriter::label_of(FrameId frame, uint32_t levels_passed) const {
  const Site& site = resolved_.sites(frame).rbegin()[levels_passed];
  const std::string place =
      site.line.known() ? fmt::format("{}:{}", base_name(site.line.file), site.line.line)
                        : fmt::format("in {}", image_name(resolved_.image_of(site.function), true));
  return massif_text(fmt::format("0x{:X}: {} ({})",
                                 resolved_.profile().frames[frame].lookup_offset().value,
                                 resolved_.name(site.function), place));
}

void write_massif(const Report& report, OutputStream& out) {
  MassifWriter(report, out).write();
}

}  // namespace

Format massif_format() {
  using namespace flag;
  return {.name = "massif",
          .endings = {".massif"},
          .views = {{.view = View::stacks,
                     .takes = kInStacks | kTree | kThreshold,
                     .write = write_massif}},
          .needs = {.callers = true, .detail = SymbolDetail::inline_chains, .every_reading = true}};
}

}  // namespace op
