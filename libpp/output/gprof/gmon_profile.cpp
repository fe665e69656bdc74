#include <algorithm>
#include <cmath>
#include <set>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libpp/output/gprof/gmon.h"
#include "libpp/report/annotate/tally.h"
#include "libpp/report/counted_code.h"
#include "libpp/report/measure.h"
#include "libpp/report/notices.h"
#include "libpp/report/wording.h"
#include "libpp/select/classes.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

bool is_counted(const Metric& metric) {
  return counts_calls(metric) || counts_lines(metric);
}

template <typename Test>
std::optional<ClassId> first_class_where(const Selection& selection, Test test) {
  for (ClassId id = 0; id < selection.classes.size(); ++id) {
    if (test(metric_of_class(selection, id))) return id;
  }
  return std::nullopt;
}

// The image that the specification names or, if it names none, the only application.
ImageId only_binary(const Selection& selection) {
  const Specification& specification = selection.specification;
  std::vector<std::string> patterns = specification.libraries;
  if (patterns.empty()) patterns = specification.any_images;
  if (patterns.empty()) patterns = specification.applications;
  const std::vector<bool> named = match_images(selection.profile.images, patterns);

  std::set<ImageId> candidates;
  for (const Count& count : selection.profile.counts) {
    const ImageId application = selection.profile.contexts[count.context].application;
    if (patterns.empty() || named[application]) candidates.insert(application);
    if (!patterns.empty() && named[selection.leaf_image(count)]) {
      candidates.insert(selection.leaf_image(count));
    }
  }
  const auto is_for_histogram = [&](MetricId id) {
    return !is_counted(selection.info.metrics[id]);
  };
  if (candidates.size() != 1 ||
      std::ranges::count_if(sampled_metrics(selection), is_for_histogram) > 1) {
    throw Error(
        "error: specify exactly one binary to process and give an event: or count: specification "
        "if necessary")
        .verbatim();
  }
  return *candidates.begin();
}

void refuse_what_gprof_lacks(const Selection& selection, ImageId binary) {
  if (!first_class_where(selection, std::not_fn(counts_lines))) {
    fail("gprof has no place for LINES; opannotate --source shows them, and so does lcov");
  }
  const Image& image = selection.profile.images[binary];
  if (traits_of(image).is_script) {
    fail("{} is interpreted, and gprof reads only machine code; use opreport -c",
         printable(image.path));
  }
}

// For a metric that is shown by weight. Bins are small, so a count may stand for many bytes.
void fill_by_weight(const Metric& metric, const std::map<uint64_t, Amount>& amounts,
                    GmonProfile& gmon) {
  constexpr uint64_t kMostCounts = 1 << 24;
  uint64_t whole = 0;
  for (const auto& [address, amount] : amounts) whole += amount.weight;
  uint64_t step = 1;
  while (whole / step > kMostCounts) step *= 10;
  const uint64_t unit = metric.unit == Unit::nanoseconds ? kMillisecondNs : 1;
  gmon.rate = std::max<uint64_t>(unit / step, 1);
  gmon.unit = Measure(metric).text_unit();
  if (step > unit)
    gmon.unit = fmt::format("1e{:.0f} {}", std::log10(step) - std::log10(unit), gmon.unit);
  // Rounding the running sum keeps the errors of many addresses from adding up.
  uint64_t so_far = step / 2;
  for (const auto& [address, amount] : amounts) {
    const uint64_t given = so_far / step;
    so_far += amount.weight;
    gmon.samples[address] = so_far / step - given;
  }
}

class GmonBuilder {
 public:
  GmonBuilder(const ResolvedProfile& resolved, ImageId binary)
      : resolved_(resolved),
        profile_(resolved.profile()),
        binary_(binary),
        sampled_(first_class_where(resolved.selection(), std::not_fn(is_counted))),
        calls_(first_class_where(resolved.selection(), counts_calls)) {}

  // Of the binary's functions, which gmon.out has no place for.
  uint64_t calls_from_outside() const { return calls_from_outside_; }

  GmonProfile build(double threshold) {
    const std::vector<Amounts> by_stack = amounts_by_stack(resolved_.selection());
    std::map<FrameId, Amount> by_frame;
    GmonProfile gmon;
    for (StackId stack = 0; stack < by_stack.size(); ++stack) {
      if (calls_) add_calls(profile_.stacks[stack], by_stack[stack][*calls_].weight, gmon);
      const Amount amount = sampled_ ? by_stack[stack][*sampled_] : Amount();
      if (amount.samples == 0) continue;
      if (!calls_) add_arcs_of(stack, amount);
      const FrameId leaf = profile_.stacks[stack].frame;
      if (is_inside(leaf)) by_frame[leaf] += amount;
    }

    const std::map<uint64_t, Amount> amounts = by_address(by_frame, threshold);
    if (sampled_ && class_measures(resolved_.selection())[*sampled_].is_weight()) {
      fill_by_weight(metric_of_class(resolved_.selection(), *sampled_), amounts, gmon);
    } else {
      for (const auto& [address, amount] : amounts) gmon.samples[address] = scaled(amount);
    }
    for (const auto& [arc, amount] : arcs_) gmon.arcs[arc] = scaled(amount);
    for (const Arc& arc : profile_.arcs) {
      if (is_inside(arc.caller) && is_inside(arc.callee)) {
        gmon.arcs[arc_between(arc.caller, arc.callee)] += arc.samples;
      }
    }
    // gprof wants a histogram, even one of nothing.
    if (calls_ && !gmon.arcs.empty()) gmon.samples.try_emplace(gmon.arcs.begin()->first.second);
    return gmon;
  }

 private:
  using Call = std::pair<uint64_t, uint64_t>;

  const Function& function_of(FrameId frame) const {
    return resolved_.symbolizer().function(frame);
  }

  // gprof would give code without a symbol to the function before it.
  bool is_inside(FrameId frame) const {
    return profile_.frames[frame].image == binary_ &&
           function_of(frame).kind == Function::Kind::symbol;
  }

  uint64_t address_of(FrameId frame) const {
    return resolved_.symbolizer().address(frame).value -
           (profile_.frames[frame].is_return_address ? 1 : 0);
  }

  Call arc_between(FrameId caller, FrameId callee) const {
    return {address_of(caller), function_of(callee).address.value};
  }

  // Where the period varied, a count that follows weight.
  uint64_t scaled(Amount amount) const {
    const Amount all = resolved_.totals()[*sampled_];
    if (!resolved_.selection().period_varied[resolved_.selection().classes[*sampled_].metric]) {
      return amount.samples;
    }
    return static_cast<uint64_t>(
        std::llround(percent(amount, all) / 100 * static_cast<double>(all.samples)));
  }

  void add_calls(Stack stack, uint64_t calls, GmonProfile& gmon) {
    if (calls == 0 || !is_inside(stack.frame)) return;
    if (is_root(stack.parent) || !is_inside(profile_.stacks[stack.parent].frame)) {
      calls_from_outside_ += calls;
    } else {
      gmon.arcs[arc_between(profile_.stacks[stack.parent].frame, stack.frame)] += calls;
    }
  }

  void add_arcs_of(StackId leaf, Amount amount) {
    std::set<Call> seen;
    for (Stack stack = profile_.stacks[leaf]; !is_root(stack.parent);
         stack = profile_.stacks[stack.parent]) {
      const FrameId caller = profile_.stacks[stack.parent].frame;
      if (!is_inside(caller) || !is_inside(stack.frame)) continue;
      const Call call = arc_between(caller, stack.frame);
      if (seen.insert(call).second) arcs_[call] += amount;
    }
  }

  std::map<uint64_t, Amount> by_address(const std::map<FrameId, Amount>& by_frame,
                                        double threshold) const {
    std::map<const Function*, Amount> by_function;
    Amount total;
    for (const auto& [frame, amount] : by_frame) {
      by_function[&function_of(frame)] += amount;
      total += amount;
    }
    std::map<uint64_t, Amount> amounts;
    for (const auto& [frame, amount] : by_frame) {
      const Function& function = function_of(frame);
      if (!reaches_threshold(percent(by_function[&function], total), threshold)) continue;
      // gprof works in pairs of bytes, and gives a pair that two functions share to the second.
      uint64_t address = address_of(frame);
      const bool is_last_byte = address + 1 == function.address.value + function.size;
      if (is_last_byte && address % 2 == 0 && function.size > 1) --address;
      amounts[address] += amount;
    }
    return amounts;
  }

  const ResolvedProfile& resolved_;
  const Profile& profile_;
  ImageId binary_;
  const std::optional<ClassId> sampled_;
  const std::optional<ClassId> calls_;  // if there is one, no arc comes from samples
  std::map<Call, Amount> arcs_;
  uint64_t calls_from_outside_ = 0;
};

}  // namespace

GmonProfile build_gmon_profile(const Specification& specification, const ProfileRequest& request,
                               double threshold, const Notify& notify) {
  ProfileRequest merged = request;
  merged.select.merge = {dimension::kCpu, dimension::kProcess, dimension::kUnitMask};
  merged.show_idle = true;
  ResolveOptions needs{.callers = true, .ending = Ending::own_caller};
  Selection selection = select_to_resolve(specification, merged, needs, notify);
  const ImageId id = only_binary(selection);
  refuse_what_gprof_lacks(selection, id);
  // A library was chosen for what happened in it, so that must not go to its callers.
  if (std::ranges::count(selection.profile.contexts, id, &Context::application) == 0) {
    needs.ending = Ending::as_recorded;
  }
  const ResolvedProfile profile(std::move(selection), merged, needs);
  ImageSymbolizer& image = profile.symbolizer().image(id);
  const std::string name = printable(image.image().path);

  GmonBuilder builder(profile, id);
  GmonProfile gmon = builder.build(threshold);
  if (const uint64_t left_out = builder.calls_from_outside()) {
    notify(
        fmt::format("warning: gprof will not show {} whose caller is unknown or outside "
                    "the binary; opreport -c does.",
                    counted(left_out, "call")));
  }
  if (request.verbose) {
    for (const std::string& line : describe_sources(profile)) notify(line);
  }
  const ElfFile* binary = image.binary();
  for (const ImageProblem& problem : image.problems()) notify(problem.message);
  if (binary == nullptr)
    fail("the binary of {} is needed; say where it is with --image-path", name);
  if (gmon.samples.empty()) {
    fail("no function of {} has {}", name, threshold > 0 ? "that share of the samples" : "samples");
  }
  if (const auto notice = skipped_functions_notice(gmon, *binary)) {
    notify(*notice);
  }
  gmon.is_64_bit = binary->is_64_bit();
  return gmon;
}

}  // namespace op
