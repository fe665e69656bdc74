#include <algorithm>
#include <cmath>
#include <set>

#include "libop/base/text.h"
#include "libpp/output/gprof/gmon.h"
#include "libpp/report/annotate/tally.h"
#include "libpp/report/notices.h"
#include "libpp/select/classes.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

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
  if (candidates.size() != 1 || sampled_metrics(selection).size() != 1) {
    throw Error(
        "error: specify exactly one binary to process and give an event: or count: specification "
        "if necessary")
        .verbatim();
  }
  return *candidates.begin();
}

class GmonBuilder {
 public:
  GmonBuilder(const ResolvedProfile& resolved, ImageId binary)
      : resolved_(resolved), profile_(resolved.profile()), binary_(binary) {}

  GmonProfile build(double threshold) {
    const std::vector<Amounts> by_stack = amounts_by_stack(resolved_.selection());
    std::map<FrameId, Amount> by_frame;
    for (StackId stack = 0; stack < by_stack.size(); ++stack) {
      const Amount amount = by_stack[stack][0];
      if (amount.samples == 0) continue;
      add_arcs_of(stack, amount);
      const FrameId leaf = profile_.stacks[stack].frame;
      if (is_inside(leaf)) by_frame[leaf] += amount;
    }

    GmonProfile gmon;
    for (const auto& [address, amount] : by_address(by_frame, threshold)) {
      gmon.samples[address] = scaled(amount);
    }
    for (const auto& [arc, amount] : arcs_) gmon.arcs[arc] = scaled(amount);
    for (const Arc& arc : profile_.arcs) {
      if (is_inside(arc.caller) && is_inside(arc.callee)) {
        gmon.arcs[arc_between(arc.caller, arc.callee)] += arc.samples;
      }
    }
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
    const Amount all = resolved_.totals()[0];
    if (!resolved_.selection().period_varied[resolved_.selection().classes[0].metric]) {
      return amount.samples;
    }
    return static_cast<uint64_t>(
        std::llround(percent(amount, all) / 100 * static_cast<double>(all.samples)));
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
      if (percent(by_function[&function], total) < threshold) continue;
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
  std::map<Call, Amount> arcs_;
};

}  // namespace

GmonProfile build_gmon_profile(const Specification& specification, const ProfileRequest& request,
                               double threshold, const Notify& notify) {
  ProfileRequest merged = request;
  merged.select.merge = {dimension::kCpu, dimension::kProcess, dimension::kUnitMask};
  const ResolvedProfile profile = load_profile(specification, merged, {.callers = true}, notify);
  const ImageId id = only_binary(profile.selection());
  ImageSymbolizer& image = profile.symbolizer().image(id);
  const std::string name = printable(image.image().path);

  GmonProfile gmon = GmonBuilder(profile, id).build(threshold);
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
