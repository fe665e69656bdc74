#include "libpp/output/viewers/pprof.h"

#include <absl/container/flat_hash_map.h>
#include <pprof.pb.h>

#include <algorithm>
#include <utility>

#include "libop/base/text.h"
#include "libop/session/metrics/heap_metrics.h"
#include "libpp/output/parts.h"
#include "libpp/output/viewers/gzip.h"
#include "libpp/output/viewers/unrolled_stack.h"
#include "libpp/report/counted_code.h"
#include "libpp/report/heading.h"
#include "libpp/select/classes.h"
#include "libpp/select/sample_filter.h"

namespace op {
namespace {

// Run-time addresses are not recorded, so each image is given a place of its own.
constexpr int kMappingSizeBits = 40;

// Go's heap profile has the first four, in this order, even where they are empty.
constexpr std::string_view kHeapTypes[] = {"alloc_objects", "alloc_space", "inuse_objects",
                                           "inuse_space", "peak_space"};

std::vector<MetricId> metrics_to_write(const Selection& selection) {
  const std::vector<Metric>& metrics = selection.info.metrics;
  const std::vector<MetricId> sampled = sampled_metrics(selection);
  std::vector<MetricId> written;
  std::ranges::copy_if(sampled, std::back_inserter(written),
                       [&](MetricId id) { return !heap::is_heap_metric(metrics[id]); });
  for (const std::string_view type : kHeapTypes) {
    std::optional<MetricId> best;
    for (MetricId id = 0; id < metrics.size(); ++id) {
      if (metrics[id].quantity != type || !selects_metric(selection.specification, metrics[id]))
        continue;
      if (!best || std::ranges::count(sampled, id) != 0) best = id;
    }
    if (best) written.push_back(*best);
  }
  return written;
}

class PprofWriter {
 public:
  PprofWriter(const ResolvedProfile& resolved, OutputStream& out)
      : resolved_(resolved),
        selection_(resolved.selection()),
        profile_(resolved.profile()),
        events_(metrics_to_write(selection_)),
        labelled_(labelled_dimensions(selection_, /*with_classic=*/false)),
        mappings_(profile_.images.size()),
        location_ids_(profile_.frames.size()),
        gzip_([&out](std::string_view bytes) { out.write(bytes); }) {}

  void write() {
    text("");
    describe_recording();
    if (const std::optional<ImageId> main = busiest_application(profile_)) mapping(*main);
    add_locations();
    add_samples();
    gzip_.write(out_.SerializeAsString());
    gzip_.finish();
  }

 private:
  int64_t text(std::string_view value) {
    const auto [entry, is_new] = strings_.try_emplace(std::string(value), strings_.size());
    if (is_new) out_.add_string_table(printable(value));
    return entry->second;
  }

  const pprof::ValueType& add_sample_type(std::string_view type, std::string_view unit) {
    pprof::ValueType& added = *out_.add_sample_type();
    added.set_type(text(type));
    added.set_unit(text(unit));
    return added;
  }

  // Stores for fleets know a CPU profile by the names "samples" and "cpu".
  void describe_recording() {
    absl::flat_hash_map<std::string, int> uses;
    for (const MetricId event : events_) {
      const Metric& info = selection_.info.metrics[event];
      if (heap::is_heap_metric(info)) {
        describe_heap_metric(info);
        continue;
      }
      const bool alone = events_.size() == 1;
      std::string name = alone && !info.quantity.empty() ? info.quantity : info.name;
      if (const int use = ++uses[name]; use > 1) name += fmt::format("_{}", use);
      add_sample_type(alone ? "samples" : name + "_samples", "count");
      const pprof::ValueType& weight = add_sample_type(
          name, info.unit == Unit::events ? "count" : std::string(unit_name(info.unit)));
      if (event != events_.front()) continue;
      *out_.mutable_period_type() = weight;
      out_.set_period(static_cast<int64_t>(info.count));
      out_.set_default_sample_type(weight.type());
    }
    const Interval time = selection_.time.value_or(recorded_interval(selection_));
    out_.set_time_nanos(static_cast<int64_t>(time.begin_ns));
    out_.set_duration_nanos(static_cast<int64_t>(time.end_ns - time.begin_ns));
    out_.add_comment(text(profile_title(selection_)));
  }

  void describe_heap_metric(const Metric& metric) {
    const bool is_size = metric.unit == Unit::bytes;
    add_sample_type(metric.quantity, is_size ? "bytes" : "count");
    if (!heap::is_heap_metric(selection_.info.metrics[events_.front()])) return;
    out_.mutable_period_type()->set_type(text("space"));
    out_.mutable_period_type()->set_unit(text("bytes"));
    if (is_size) out_.set_period(static_cast<int64_t>(metric.count));
    if (metric.name == heap::kUnfreedBytes) out_.set_default_sample_type(text(metric.quantity));
  }

  pprof::Mapping& mapping(ImageId id) {
    if (mappings_[id]) return *mappings_[id];
    const Image& image = profile_.images[id];
    pprof::Mapping& added = *(mappings_[id] = out_.add_mapping());
    added.set_id(out_.mapping_size());
    added.set_memory_start(added.id() << kMappingSizeBits);
    added.set_memory_limit(added.memory_start() + 1);
    added.set_filename(text(image.path));
    added.set_build_id(text(to_hex(image.identity.build_id)));
    added.set_has_functions(true);
    return added;
  }

  // Inline frames are looked up here, not asked of the resolved profile, so that -i and -e choose
  // the same samples as in other reports.
  void add_locations() {
    std::vector<FrameId> frames;
    for (FrameId frame = 0; frame < profile_.frames.size(); ++frame) {
      if (!resolved_.sites(frame).empty()) frames.push_back(frame);
    }
    resolved_.symbolizer().prepare(frames, SymbolDetail::inline_chains);
    const std::set<FrameId> entries = counted_entries(resolved_.selection());
    for (const FrameId frame : frames) add_location(frame, entries.contains(frame));

    truncated_id_ = out_.location_size() + 1;
    pprof::Location& truncated = *out_.add_location();
    truncated.set_id(truncated_id_);
    const Function& function = resolved_.function(kTruncatedFunction);
    truncated.add_line()->set_function_id(function_id(function, function.name, "", 0));
  }

  void add_location(FrameId id, bool is_counted_entry) {
    const Frame& frame = profile_.frames[id];
    pprof::Mapping& home = mapping(frame.image);
    pprof::Location& location = *out_.add_location();
    location.set_id(location_ids_[id] = out_.location_size());
    location.set_mapping_id(home.id());
    location.set_address(home.memory_start() + frame.lookup_offset().value);
    home.set_memory_limit(std::max(home.memory_limit(), location.address() + 1));

    Symbolizer& symbolizer = resolved_.symbolizer();
    std::span<const InlineFrame> chain = symbolizer.inline_chain(id);
    if (is_counted_entry) chain = chain.first(1);
    for (auto level = chain.rbegin(); level != chain.rend(); ++level) {
      const Function& function = *level->function;
      pprof::Line& line = *location.add_line();
      line.set_function_id(function_id(function, symbolizer.name(function), level->location.file,
                                       symbolizer.location(function).line));
      line.set_line(level->location.line);
      if (!level->location.known()) continue;
      home.set_has_filenames(true);
      home.set_has_line_numbers(true);
      home.set_has_inline_frames(true);
    }
  }

  // A line has no file of its own, so a function with lines in two files is written twice.
  uint64_t function_id(const Function& function, std::string_view name, std::string_view file,
                       uint32_t start_line) {
    const auto [entry, is_new] =
        function_ids_.try_emplace(std::pair(&function, file), function_ids_.size() + 1);
    if (!is_new) return entry->second;
    pprof::Function& added = *out_.add_function();
    added.set_id(entry->second);
    added.set_name(text(name));
    // pprof strips brackets from a name that equals its system name, taking it for C++.
    if (name != function.name) added.set_system_name(text(function.name));
    added.set_filename(text(file));
    added.set_start_line(start_line);
    return entry->second;
  }

  // By context: the first that has the same labels.
  std::vector<ContextId> first_alike_contexts() const {
    DimensionSet shown;
    for (const Dimension* each : labelled_dimensions(selection_, /*with_classic=*/true))
      shown.insert(each->tag);
    absl::flat_hash_map<Context, ContextId> first;
    std::vector<ContextId> alike;
    for (Context context : profile_.contexts) {
      keep_only(shown, context);
      alike.push_back(first.try_emplace(std::move(context), alike.size()).first->second);
    }
    return alike;
  }

  void add_samples() {
    const std::vector<ContextId> alike = first_alike_contexts();
    const auto key_of = [&](const Count* count) {
      return std::pair(alike[count->context], count->stack);
    };
    std::vector<const Count*> counts;
    counts.reserve(profile_.counts.size());
    for (const Count& count : profile_.counts) counts.push_back(&count);
    std::ranges::sort(counts, {}, key_of);
    Amounts by_event;
    for (size_t i = 0; i < counts.size(); ++i) {
      by_event.add(counts[i]->metric, amount_of(*counts[i]));
      if (i + 1 < counts.size() && key_of(counts[i + 1]) == key_of(counts[i])) continue;
      add_sample(counts[i]->context, counts[i]->stack, std::exchange(by_event, {}));
    }
  }

  // Messages that follow one another read as one, so a sample is written as soon as it is made.
  void add_sample(ContextId context_id, StackId stack, const Amounts& by_event) {
    one_sample_.Clear();
    pprof::Sample& sample = *one_sample_.add_sample();
    const UnrolledStack unrolled = unroll_stack(profile_, stack);
    for (const FrameId frame : unrolled.frames) sample.add_location_id(location_ids_[frame]);
    if (unrolled.truncated) sample.add_location_id(truncated_id_);
    for (const MetricId event : events_) {
      if (!heap::is_heap_metric(selection_.info.metrics[event])) {
        sample.add_value(static_cast<int64_t>(by_event[event].samples));
      }
      sample.add_value(static_cast<int64_t>(by_event[event].weight));
    }

    add_labels(profile_.contexts[context_id], sample);
    gzip_.write(one_sample_.SerializeAsString());
  }

  // Numbers without a unit go as text, because readers drop such a label if it is 0.
  void add_labels(const Context& context, pprof::Sample& sample) {
    const auto add_label = [&](std::string_view key, std::string_view value) {
      pprof::Label& label = *sample.add_label();
      label.set_key(text(key));
      label.set_str(text(value));
    };
    add_label("application", profile_.images[context.application].path);
    if (!context.thread_name.empty()) add_label("thread", context.thread_name);
    if (context.pid != kMerged) add_label("pid", std::to_string(context.pid));
    if (context.tid != kMerged) add_label("tid", std::to_string(context.tid));
    if (context.cpu != kMerged) add_label("cpu", std::to_string(context.cpu));
    for (const Dimension* each : labelled_) {
      const DimensionValue value = each->value_in(context);
      const auto* number = std::get_if<int64_t>(&value);
      if (number != nullptr && !each->unit.empty()) {
        pprof::Label& label = *sample.add_label();
        label.set_key(text(each->tag));
        label.set_num(*number);
        label.set_num_unit(text(each->unit));
      } else if (value != DimensionValue()) {
        add_label(each->tag, each->show(value));
      }
    }
  }

  const ResolvedProfile& resolved_;
  const Selection& selection_;
  const Profile& profile_;
  std::vector<MetricId> events_;
  std::vector<const Dimension*> labelled_;
  pprof::Profile out_;  // all but the samples
  pprof::Profile one_sample_;
  absl::flat_hash_map<std::string, int64_t> strings_;
  absl::flat_hash_map<std::pair<const Function*, std::string_view>, uint64_t> function_ids_;
  std::vector<pprof::Mapping*> mappings_;  // by image
  std::vector<uint64_t> location_ids_;     // by frame
  uint64_t truncated_id_ = 0;
  GzipStream gzip_;
};

void write_pprof(const Report& report, OutputStream& out) {
  PprofWriter(report.profile, out).write();
}

}  // namespace

Format pprof_format() {
  using namespace flag;
  return {.name = "pprof",
          .endings = {".pprof", ".pb.gz"},
          .views = {{.view = View::stacks,
                     .takes = kInStacks | kTree | kInAddresses,
                     .write = write_pprof}},
          .needs = {.callers = true, .every_dimension = true, .without_time = true},
          .binary = true,
          .merges_rates = true,
          .every_metric = true};
}

}  // namespace op
