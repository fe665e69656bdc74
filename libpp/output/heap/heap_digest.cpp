#include "libpp/output/heap/heap_digest.h"

#include <algorithm>
#include <map>

#include "libop/base/text.h"
#include "libop/session/metrics/heap_metrics.h"
#include "libpp/output/text/fitted_table.h"
#include "libpp/report/notices.h"
#include "libpp/report/wording.h"
#include "libpp/select/image_patterns.h"
#include "libpp/select/sample_filter.h"
#include "libpp/select/sessions/runs.h"

namespace op {
namespace {

constexpr size_t kMostHeapCallers = 5;
constexpr double kLeastHeapPercent = 0.5;
// An estimate from fewer is likely to be over 5% off.
constexpr uint64_t kSoundHeapSamples = 400;

std::string size_text(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double size = static_cast<double>(bytes) / 1024;
  std::string_view prefixes = "KMGTPE";
  for (; size >= 1023.95; prefixes.remove_prefix(1)) size /= 1024;
  return fmt::format("{:.1f} {}iB", size, prefixes.front());
}

std::string grouped_digits(uint64_t number) {
  std::string digits = std::to_string(number);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string number_of(uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped_digits(number), noun, number == 1 ? "" : "s");
}

// Whether it takes all that the runs recorded of a metric, which their ledgers can then speak for.
bool takes_whole_runs(const Specification& wanted) {
  return wanted.values.empty() && !wanted.time && wanted.any_images.empty() &&
         wanted.applications.empty() && wanted.excluded_applications.empty() &&
         wanted.libraries.empty() && wanted.excluded_libraries.empty() &&
         wanted.thread_names.empty() && wanted.commands.empty() && wanted.counts.empty();
}

bool takes_only_mappings(const Specification& wanted) {
  const auto found = wanted.values.find(heap::kAllocator);
  if (found == wanted.values.end() || found->second.size() != 1) return false;
  const auto* name = std::get_if<std::string>(found->second.data());
  return name != nullptr && *name == heap::kMmap;
}

struct HeapCaller {
  FunctionId function = 0;
  bool is_mapping = false;
  Amount amount;
  std::map<SourceLine, uint64_t> by_line;
};

// The counts of the metrics with one name. Runs may differ in their interval.
struct HeapFigure {
  bool is_selected = false;
  bool is_exact = true;
  bool has_sampled_run = false;
  Amount blocks;
  Amount mappings;
  std::map<std::pair<FunctionId, bool>, HeapCaller> callers;
  const Count* any = nullptr;

  Amount total() const { return Amount(blocks) += mappings; }
  bool is_rough() const { return is_selected && !is_exact && blocks.samples < kSoundHeapSamples; }
};

class HeapDigest {
 public:
  HeapDigest(const ResolvedProfile& profile, const ReportRequest& request, OutputStream& out);
  void write();

 private:
  void write_totals();
  void add_allocated(FittedTable& table);
  void add_held(FittedTable& table, const char* title, const HeapFigure& figure, std::string when);
  std::string time_of(const Count& reading) const;
  void write_callers(const char* metric, std::string_view title);
  std::string place_of(const HeapCaller& caller) const;

  const ResolvedProfile& profile_;
  const Selection& selection_;
  const ReportRequest& request_;
  OutputStream& out_;
  std::map<std::string, HeapFigure, std::less<>> figures_;
};

HeapDigest::HeapDigest(const ResolvedProfile& profile, const ReportRequest& request,
                       OutputStream& out)
    : profile_(profile), selection_(profile.selection()), request_(request), out_(out) {
  const Specification asked = parse_comparison(request.specification).profile;
  std::vector<HeapFigure*> by_metric;
  for (const Metric& metric : selection_.info.metrics) {
    by_metric.push_back(&figures_[metric.name]);
    by_metric.back()->is_selected |= selects_metric(asked, metric);
    by_metric.back()->has_sampled_run |= !metric.exact;
  }
  std::vector<bool> is_mapping;
  for (const Context& context : profile.profile().contexts) {
    is_mapping.push_back(heap::is_mapping(context));
  }
  for (const Count& count : profile.profile().counts) {
    HeapFigure& figure = *by_metric[count.metric];
    const bool mapped = is_mapping[count.context];
    figure.any = &count;
    figure.is_exact &= mapped || selection_.info.metrics[count.metric].exact;
    (mapped ? figure.mappings : figure.blocks) += amount_of(count);
    const Site& site = profile.sites(selection_.leaf_frame(count)).back();
    HeapCaller& caller = figure.callers[{site.function, mapped}];
    caller.function = site.function;
    caller.is_mapping = mapped;
    caller.amount += amount_of(count);
    if (site.line.known()) caller.by_line[site.line] += count.weight;
  }
  if (takes_only_mappings(selection_.specification)) return;
  // That no block was sampled does not show that there was none.
  for (auto& [name, figure] : figures_) {
    if (figure.blocks.samples == 0 && figure.has_sampled_run) figure.is_exact = false;
  }
}

void HeapDigest::write() {
  const std::vector<RunInfo>& runs = selection_.info.runs;
  out_.print("{}\n\n", digest_heading(selection_, total_length_ns(runs), runs.size()));
  write_totals();
  write_callers(heap::kAllocatedBytes, "Who allocated the most");
  write_callers(heap::kAllocations, "Who allocated most often");
  write_callers(heap::kPeakBytes, "What made the peak");
  write_callers(heap::kUnfreedBytes, "What is unfreed");
  write_callers(heap::kUnfreedBlocks, "Who left the most blocks unfreed");
  out_.print("\nopreport -l event:NAME lists every function, and --tree their callers.\n");
}

void HeapDigest::write_totals() {
  FittedTable table("lrl");
  add_allocated(table);
  const HeapFigure& peak = figures_[heap::kPeakBytes];
  if (peak.any != nullptr) add_held(table, "peak", peak, time_of(*peak.any));
  const bool is_over = selection_.info.runs.empty() || selection_.info.runs.back().finished;
  const HeapFigure& unfreed = figures_[heap::kUnfreedBytes];
  const char* when = is_over ? "at the end" : "so far";
  if (unfreed.is_selected) add_held(table, "unfreed", unfreed, when);
  if (const HeapFigure& blocks = figures_[heap::kUnfreedBlocks]; blocks.is_selected) {
    table.add({"unfreed", number_of(blocks.total().weight, "block"),
               fmt::format("{}{}", when, blocks.is_exact ? "" : " (estimated)")});
  }
  table.write(out_);
  if (peak.is_rough() || unfreed.is_rough()) {
    out_.print(
        "With so few sampled, {}. operf --heap=1 is exact.\n",
        peak.is_rough() ? "the peak may be too high" : "some that are unfreed may be missed");
  }
}

void HeapDigest::add_allocated(FittedTable& table) {
  const HeapFigure& bytes = figures_[heap::kAllocatedBytes];
  const HeapFigure& calls = figures_[heap::kAllocations];
  const Ledger ledger = selection_.info.ledger();
  // A profile that was pulled from a fleet has samples, but no totals.
  const bool has_totals = counter(ledger.incidents, heap::kCalls) != 0 ||
                          bytes.blocks.samples + calls.blocks.samples == 0;
  if (has_totals && takes_whole_runs(selection_.specification) &&
      (bytes.is_selected || calls.is_selected)) {
    table.add({"allocated", size_text(counter(ledger.incidents, heap::kBytes)),
               "in " + number_of(counter(ledger.incidents, heap::kCalls), "block")});
  } else if (bytes.blocks.samples + calls.blocks.samples != 0) {
    table.add({"allocated", bytes.is_selected ? size_text(bytes.blocks.weight) : "",
               (calls.is_selected ? "in " + number_of(calls.blocks.weight, "block") + " " : "") +
                   ((bytes.is_exact || !bytes.is_selected) && (calls.is_exact || !calls.is_selected)
                        ? ""
                        : "(estimated)")});
  }
  if (bytes.mappings.samples == 0) return;
  table.add({"mapped", size_text(bytes.mappings.weight),
             "in " + number_of(bytes.mappings.samples, "call") + " of mmap"});
}

void HeapDigest::add_held(FittedTable& table, const char* title, const HeapFigure& figure,
                          std::string when) {
  if (figure.mappings.samples != 0) {
    when += fmt::format(", of which {} is mapped", size_text(figure.mappings.weight));
  }
  if (!figure.is_exact) {
    when += figure.blocks.samples >= kSoundHeapSamples
                ? " (estimated)"
                : fmt::format(" (estimated from {})", number_of(figure.blocks.samples, "block"));
  }
  table.add({title, size_text(figure.total().weight), when});
}

std::string HeapDigest::time_of(const Count& reading) const {
  const int32_t number = profile_.profile().contexts[reading.context].run;
  const RunInfo* run = run_numbered(selection_.info, number);
  if (run == nullptr) return "";
  const uint64_t start_ns = std::min(run->start_ns, reading.begin_ns);
  return fmt::format("at {}{}", seconds_text(reading.begin_ns - start_ns),
                     selection_.info.runs.size() > 1 ? fmt::format(" of run {}", number) : "");
}

// The line with the most, or else the binary.
std::string HeapDigest::place_of(const HeapCaller& caller) const {
  const auto most =
      std::ranges::max_element(caller.by_line, {}, [](const auto& line) { return line.second; });
  if (most == caller.by_line.end()) {
    return printable(image_name(profile_.image_of(caller.function), request_.long_filenames));
  }
  return line_text(most->first, request_.long_filenames) +
         (caller.by_line.size() > 1 ? " and others" : "");
}

void HeapDigest::write_callers(const char* metric, std::string_view title) {
  const HeapFigure& figure = figures_[metric];
  std::vector<const HeapCaller*> callers;
  for (const auto& [key, caller] : figure.callers) callers.push_back(&caller);
  if (callers.empty()) return;
  std::ranges::stable_sort(callers, std::greater(),
                           [](const HeapCaller* caller) { return caller->amount.weight; });
  FittedTable table("rrll");
  for (size_t rank = 0; rank < callers.size(); ++rank) {
    const HeapCaller& caller = *callers[rank];
    const double share = percent(caller.amount, figure.total());
    if (!request_.shows_row(rank, kMostHeapCallers, share)) break;
    if (!request_.threshold && rank > 0 && share < kLeastHeapPercent) break;
    const bool is_number = selection_.info.metrics[figure.any->metric].unit == Unit::events;
    table.add({fmt::format("{:>12}", is_number ? grouped_digits(caller.amount.weight)
                                               : size_text(caller.amount.weight)),
               fmt::format("{:5.1f}%", share),
               abbreviate(printable(profile_.name(caller.function)), kLongestDigestName) +
                   (caller.is_mapping ? " (mmap)" : ""),
               place_of(caller)});
  }
  out_.print("\n{} (event:{}):\n", title, metric);
  table.write(out_);
}

}  // namespace

void write_heap_digest(const DigestRequest& request, OutputStream& out) {
  const ResolvedProfile profile = load_profile(request.specification, request.report.profile,
                                               {.detail = SymbolDetail::lines,
                                                .demangling = Demangling::brief,
                                                .ending = Ending::own_caller},
                                               request.notify);
  HeapDigest(profile, request.report, out).write();
  for (const std::string& notice : profile_notices(profile)) request.notify(notice);
}

}  // namespace op
