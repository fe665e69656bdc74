#include "libpp/output/viewers/callgrind.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "libop/base/program/version.h"
#include "libop/base/text.h"
#include "libpp/output/parts.h"
#include "libpp/output/viewers/unrolled_stack.h"
#include "libpp/report/counted_code.h"
#include "libpp/report/heading.h"
#include "libpp/report/measure.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

constexpr FrameId kTruncatedFrame = ~FrameId{0};
constexpr FunctionId kNoCallee = ~FunctionId{0};

// One level of a frame, and the function that it calls there.
struct CostKey {
  FrameId frame = 0;
  uint32_t level = 0;
  FunctionId callee = kNoCallee;

  auto operator<=>(const CostKey&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const CostKey& key) {
    return H::combine(std::move(state), key.frame, key.level, key.callee);
  }
};

struct CallgrindCost {
  Amounts amounts;
  uint64_t counted_calls = 0;
  uint64_t samples = 0;  // that passed through, which stand for calls that were not counted

  // Readers take a call that was never made for a cost of the caller's own.
  uint64_t calls() const {
    return counted_calls != 0 ? counted_calls : std::max<uint64_t>(samples, 1);
  }
};

// Writes a name the first time, and only its number after that. This also keeps a name that starts
// with a bracket from being read as a number.
class NumberedNames {
 public:
  std::string operator()(std::string_view name) {
    const auto [entry, is_new] = numbers_.try_emplace(std::string(name), numbers_.size() + 1);
    if (!is_new) return fmt::format("({})", entry->second);
    return fmt::format("({}) {}", entry->second, trim(name).empty() ? "???" : printable(name));
  }

 private:
  absl::flat_hash_map<std::string, size_t> numbers_;
};

// One of callgrind's events.
struct CallgrindColumn {
  std::string name;
  std::string long_name;  // empty if the name says it all
  Part part;
  bool is_weight = false;
};

// For each metric, the whole and then its parts.
std::vector<CallgrindColumn> callgrind_columns(const Report& report) {
  const Selection& selection = report.profile.selection();
  std::vector<CallgrindColumn> columns;
  std::set<std::string> taken;
  const auto add = [&](MetricId id, const Part& part) {
    const Metric& metric = selection.info.metrics[id];
    const Measure measure(metric);
    std::string words = printable(metric.name);
    if (measure.is_weight()) words += fmt::format(" {}", measure.unit());
    if (!part.label.empty()) words += " " + part.label;
    std::string name = words;
    std::replace_if(name.begin(), name.end(), std::not_fn(absl::ascii_isalnum), '_');
    while (!taken.insert(name).second) name += '_';
    // Where the period varied, shares follow the weight, so that comes before the samples.
    if (selection.period_varied[id] && !measure.is_weight()) {
      columns.push_back({name + "_weight", "", part, true});
    }
    const bool is_plain = !measure.is_weight() && part.label.empty();
    columns.push_back({name, is_plain ? "" : words, part, measure.is_weight()});
  };
  for (const MetricId id : sampled_metrics(selection)) {
    add(id, whole_metric(selection, id));
    for (const Part& part : parts_of_metric(report, id)) add(id, part);
  }
  return columns;
}

class CallgrindWriter {
 public:
  CallgrindWriter(const Report& report, OutputStream& out)
      : profile_(report.profile),
        selection_(profile_.selection()),
        columns_(callgrind_columns(report)),
        last_stack_of_(profile_.function_count(), kStackRoot),
        out_(out) {
    // One class stands for all that no column tells apart, since there may be thousands.
    absl::flat_hash_map<std::vector<bool>, ClassId> first_alike;
    for (ClassId id = 0; id < selection_.classes.size(); ++id) {
      std::vector<bool> in_columns;
      for (const CallgrindColumn& column : columns_) in_columns.push_back(column.part.classes[id]);
      stand_ins_.push_back(first_alike.try_emplace(std::move(in_columns), id).first->second);
    }
  }

  void write() {
    absl::flat_hash_map<StackId, Amounts> stacks;
    for (const Count& count : selection_.profile.counts) {
      stacks[count.stack].add(stand_ins_[selection_.class_of(count)], amount_of(count));
    }
    for (const auto& [stack, amounts] : stacks) add_stack(stack, amounts);
    for (const Arc& arc : selection_.profile.arcs) add_arc(arc);

    std::map<FunctionId, std::vector<CostKey>> functions;
    for (const auto& [key, cost] : costs_) functions[site_of(key).function].push_back(key);
    write_header();
    for (auto& [function, keys] : functions) {
      std::sort(keys.begin(), keys.end());
      write_function(function, keys);
    }
  }

 private:
  Site site_of(const CostKey& key) const {
    return key.frame == kTruncatedFrame ? Site{kTruncatedFunction}
                                        : profile_.sites(key.frame)[key.level];
  }

  // Readers take a function's inclusive cost to be the sum of the calls to it. So only the
  // outermost call carries a sample's cost, or recursion would take functions past 100%.
  void add_stack(StackId stack, const Amounts& amounts) {
    const UnrolledStack unrolled = unroll_stack(selection_.profile, stack);
    std::optional<CostKey> caller;
    if (unrolled.truncated) caller = CostKey{kTruncatedFrame};
    for (auto frame = unrolled.frames.rbegin(); frame != unrolled.frames.rend(); ++frame) {
      const std::span<const Site> sites = profile_.sites(*frame);
      for (uint32_t level = 0; level < sites.size(); ++level) {
        const FunctionId function = sites[level].function;
        const bool outermost = std::exchange(last_stack_of_[function], stack) != stack;
        if (caller) {
          CallgrindCost& call = costs_[{caller->frame, caller->level, function}];
          add_calls(amounts, level == 0 && std::next(frame) == unrolled.frames.rend(), call);
          if (outermost) call.amounts += amounts;
        }
        caller = CostKey{*frame, level};
      }
    }
    if (caller) costs_[*caller].amounts += amounts;
  }

  void add_calls(const Amounts& amounts, bool is_innermost, CallgrindCost& call) const {
    for (const Amounts::Entry& entry : amounts) {
      if (!counts_calls(metric_of_class(selection_, entry.sample_class))) {
        call.samples += entry.amount.samples;
      } else if (is_innermost) {
        call.counted_calls += entry.amount.weight;
      }
    }
  }

  void add_arc(const Arc& arc) {
    const FunctionId callee = profile_.sites(arc.callee)[0].function;
    CallgrindCost& call = costs_[{arc.caller, 0, callee}];
    call.samples += arc.samples;
    if (callee == profile_.sites(arc.caller)[0].function) return;
    const uint64_t period = std::max<uint64_t>(selection_.info.metrics[arc.metric].count, 1);
    call.amounts.add(stand_ins_[selection_.class_of(arc.metric, arc.context)],
                     {arc.samples, arc.samples * period});
  }

  std::string cost_columns(const Amounts& amounts) const {
    std::string text;
    for (const CallgrindColumn& column : columns_) {
      const Amount amount = column.part.of(amounts);
      text += fmt::format(" {}", column.is_weight ? amount.weight : amount.samples);
    }
    return text;
  }

  void write_header() {
    out_.print(
        "# callgrind format\nversion: 1\ncreator: opreport {}\ncmd: {}\npositions: instr line\n",
        version(), profile_title(selection_));
    std::string names;
    for (const CallgrindColumn& column : columns_) {
      if (!column.long_name.empty()) out_.print("event: {} : {}\n", column.name, column.long_name);
      names += " " + column.name;
    }
    out_.print("events:{}\nsummary:{}\n", names, cost_columns(profile_.totals()));
  }

  void write_function(FunctionId function, const std::vector<CostKey>& keys) {
    const std::string_view own_file = profile_.location(function).file;
    std::string_view file = own_file;
    out_.print("\nob={}\nfl={}\nfn={}\n", objects_(profile_.image_of(function).path), files_(file),
               functions_(profile_.name(function)));
    for (const CostKey& key : keys) {
      const SourceLine line = site_of(key).line;
      if (const std::string_view next = line.known() ? line.file : own_file; next != file) {
        file = next;
        out_.print("fi={}\n", files_(file));
      }
      const CallgrindCost& cost = costs_.at(key);
      if (key.callee != kNoCallee) write_call(key.callee, cost.calls(), file);
      const LinkAddress address =
          key.frame == kTruncatedFrame ? LinkAddress() : profile_.symbolizer().address(key.frame);
      out_.print("0x{:x} {}{}\n", address.value, line.line, cost_columns(cost.amounts));
    }
  }

  void write_call(FunctionId callee, uint64_t calls, std::string_view current_file) {
    const SourceLine start = profile_.location(callee);
    out_.print("cob={}\n", objects_(profile_.image_of(callee).path));
    // callgrind_annotate strips its working directory from every file name but this one, and then
    // takes the callee for another function. So, as Valgrind does, say it only where it differs.
    if (start.file != current_file) out_.print("cfi={}\n", files_(start.file));
    out_.print("cfn={}\ncalls={} 0x{:x} {}\n", functions_(profile_.name(callee)), calls,
               profile_.function(callee).address.value, start.line);
  }

  const ResolvedProfile& profile_;
  const Selection& selection_;
  std::vector<CallgrindColumn> columns_;
  std::vector<ClassId> stand_ins_;      // by class
  std::vector<StackId> last_stack_of_;  // by function
  absl::flat_hash_map<CostKey, CallgrindCost> costs_;
  NumberedNames objects_;
  NumberedNames files_;
  NumberedNames functions_;
  OutputStream& out_;
};

void write_callgrind(const Report& report, OutputStream& out) {
  CallgrindWriter(report, out).write();
}

}  // namespace

Format callgrind_format() {
  using namespace flag;
  return {
      .name = "callgrind",
      .endings = {".callgrind"},
      .views = {{.view = View::calls, .takes = kInStacks | kInAddresses, .write = write_callgrind}},
      .needs = {.callers = true, .detail = SymbolDetail::lines},
      .merges_rates = true};
}

}  // namespace op
