#include "libpp/report/notices.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libop/session/metrics/coverage.h"
#include "libop/session/metrics/heap_metrics.h"
#include "libop/session/metrics/python_notice.h"
#include "libop/session/metrics/waiting.h"
#include "libpp/report/counted_code.h"
#include "libpp/report/remedies.h"
#include "libpp/report/waiting/activity.h"
#include "libpp/report/wording.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

using Notices = std::vector<std::string>;

constexpr uint64_t kFewestSoundSamples = 20;
constexpr double kMostLostPercent = 1;
constexpr double kMostCutPercent = 5;
constexpr double kMostNamelessPercent = 5;
// Each time costs the rest of a timer tick, which is ten samples or more at such rates.
constexpr double kMostThrottlingsPercent = kMostLostPercent / 10;

// One count of a wait may stand for a microsecond or an hour.
uint64_t samples_worth(const Selection& selection, const Count& count) {
  const Metric& metric = selection.info.metrics[count.metric];
  return is_wall_clock(metric) ? count.weight / std::max<uint64_t>(metric.count, 1) : count.samples;
}

uint64_t samples_worth(const Selection& selection) {
  uint64_t samples = 0;
  for (const Count& count : selection.profile.counts) samples += samples_worth(selection, count);
  return samples;
}

std::string commonest(const Ledger::Counters& counters) {
  const auto most =
      std::max_element(counters.begin(), counters.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  return most == counters.end() ? std::string() : most->first;
}

void note_losses(const Selection& selection, Notices& notices) {
  const Ledger ledger = selection.info.ledger().without_intended_losses();
  const double lost = percent(ledger.total_lost(), ledger.received);
  if (lost > kMostLostPercent) {
    const SampledBy recorder = sampled_by(selection.info);
    const Path log = selection.session_dir / "samples" /
                     (recorder == SampledBy::daemon ? "oprofiled.log" : "operf.log");
    const std::string cause = commonest(ledger.lost);
    notices.push_back(
        fmt::format("WARNING: Lost samples detected! See {} for details.\n"
                    "{:.1f}% of {} samples were lost, most under \"{}\" (see opreport --stats).{}",
                    printable(log.native()), lost, ledger.received, printable(cause),
                    remedy_for_loss(cause, recorder)));
  }
  const uint64_t throttlings = counter(ledger.incidents, incident::kThrottled);
  if (const std::optional<std::string> coverage = coverage_notice(ledger)) {
    notices.push_back(fmt::format("warning: {}.", *coverage));
  } else if (percent(throttlings, ledger.received) > kMostThrottlingsPercent ||
             (throttlings > 0 && selection.info.legacy)) {
    notices.emplace_back(
        "warning: the kernel throttled sampling, so busy code may be under-counted. Sample less "
        "often, or raise kernel.perf_event_max_sample_rate.");
  }
}

void note_heap_gaps(const Selection& selection, Notices& notices) {
  const Ledger::Counters incidents = selection.info.ledger().incidents;
  if (const uint64_t frees = counter(incidents, heap::kFreesLost); frees != 0) {
    notices.push_back(
        fmt::format("warning: {} frees could not be recorded, so the peak and what is unfreed may "
                    "be too large.",
                    frees));
  }
  if (const uint64_t programs = counter(incidents, heap::kHiddenHeaps); programs != 0) {
    notices.push_back(
        fmt::format("warning: the heap of {} could not be seen; operf said why as it recorded.",
                    counted(programs, "program")));
  }
}

void note_jit_code(const Selection& selection, Notices& notices) {
  const Profile& profile = selection.profile;
  std::map<ImageId, uint64_t> nameless;  // by application
  bool has_named = false;
  for (const Count& count : profile.counts) {
    const Frame& frame = profile.frames[selection.leaf_frame(count)];
    const Image& image = profile.images[frame.image];
    if (!traits_of(image).is_generated) continue;
    const bool was_named_by_host = !image.region && image.symbols.empty() && !selection.info.legacy;
    if (was_named_by_host || find_saved_symbol(image, frame.lookup_offset()) != nullptr) {
      has_named = true;
    } else if (!image.path.starts_with("[v")) {  // OProfile's name for the vdso
      nameless[profile.contexts[count.context].application] += samples_worth(selection, count);
    }
  }
  const uint64_t all = samples_worth(selection);
  for (const auto& [application, samples] : nameless) {
    if (percent(samples, all) <= kMostNamelessPercent) continue;
    const std::string_view program = image_name(profile.images[application], false);
    notices.push_back(fmt::format(
        "warning: {:.0f}% of the samples are in nameless JIT code of {}. {}", percent(samples, all),
        printable(program), remedy_for_nameless_code(program, sampled_by(selection.info))));
  }
  const uint64_t overlaps = counter(selection.info.ledger().incidents, incident::kJitOverlap);
  if (has_named && overlaps > 0) {
    notices.push_back(fmt::format(
        "warning: {} JIT map entries overlap earlier ones. The later name was taken each time, "
        "which may be wrong; a jitdump file (node --perf-prof) tells them apart by time.",
        overlaps));
  }
}

void note_cut_stacks(const ResolvedProfile& resolved, Notices& notices) {
  const Selection& selection = resolved.selection();
  const Profile& profile = selection.profile;
  std::vector<StackId> outermost(profile.stacks.size());
  for (StackId id = 0; id < outermost.size(); ++id) {
    const StackId parent = profile.stacks[id].parent;
    outermost[id] = is_root(parent) ? id : outermost[parent];
  }
  uint64_t cut_samples = 0;
  std::map<CutPlace, uint64_t> places;
  for (const Count& count : profile.counts) {
    const Stack& end = profile.stacks[outermost[count.stack]];
    if (end.parent != kTruncatedRoot) continue;
    cut_samples += samples_worth(selection, count);
    const std::span<const Site> sites = resolved.sites(end.frame);
    places[{
        image_name(profile.images[profile.contexts[count.context].application], false),
        traits_of(profile.images[profile.frames[end.frame].image]).is_generated,
        sites.empty() ? Language::unknown : resolved.function(sites.front().function).language}] +=
        samples_worth(selection, count);
  }
  const double share = percent(cut_samples, samples_worth(selection));
  if (share <= kMostCutPercent) return;
  const std::string cause = commonest(selection.info.ledger().cut_stacks);
  notices.push_back(
      fmt::format("warning: {:.1f}% of the stacks are cut short and start at [truncated]{}. {}",
                  share, cause.empty() ? "" : fmt::format(" (mostly: {})", printable(cause)),
                  remedy_for_cut(cause, selection.info,
                                 std::ranges::max_element(places, {}, [](const auto& each) {
                                   return each.second;
                                 })->first)));
}

void note_goroutines(const ResolvedProfile& profile, Notices& notices) {
  if (!has_wall_clock(profile.selection())) return;
  for (FunctionId id = kTruncatedFunction + 1; id < profile.function_count(); ++id) {
    if (profile.function(id).language != Language::go) continue;
    notices.emplace_back(
        "warning: these are the waits of Go's threads, not of its goroutines. A thread in "
        "runtime.futex, runtime.usleep or runtime.epollwait has mostly nothing to run. For "
        "channels, mutexes and the network, use Go's block profile or runtime/trace.");
    return;
  }
}

bool is_a_change(const ImageProblem& problem) {
  return problem.kind == ImageProblem::Kind::changed ||
         problem.kind == ImageProblem::Kind::damaged ||
         problem.kind == ImageProblem::Kind::modified_time;
}

void add_once(Notices& notices, const std::string& notice) {
  if (std::find(notices.begin(), notices.end(), notice) == notices.end()) notices.push_back(notice);
}

void note_images(const ResolvedProfile& profile, Notices& notices) {
  std::vector<uint64_t> samples(profile.profile().images.size());
  std::vector<uint64_t> nameless(samples.size());
  for (const Count& count : profile.profile().counts) {
    const Function& function = profile.function(profile.leaf_function(count));
    const uint64_t worth = samples_worth(profile.selection(), count);
    samples[function.image] += worth;
    if (function.kind == Function::Kind::unnamed || function.kind == Function::Kind::rest) {
      nameless[function.image] += worth;
    }
  }
  const uint64_t all = samples_worth(profile.selection());
  for (const ImageId image : profile.images_in_use()) {
    for (const ImageProblem& problem : profile.symbolizer().problems(image)) {
      const bool about_names = problem.kind == ImageProblem::Kind::no_symbols;
      if (is_a_change(problem) ||
          percent((about_names ? nameless : samples)[image], all) > kMostNamelessPercent) {
        add_once(notices, problem.message);
      }
    }
  }
}

}  // namespace

Notices doubts_about_samples(const Selection& selection) {
  Notices notices;
  const auto is_exact = [&](const ClassKey& key) {
    const Metric& metric = selection.info.metrics[key.metric];
    return metric.exact || is_wall_clock(metric);  // whose times come from switches, not samples
  };
  const bool all_exact =
      !selection.classes.empty() && std::ranges::all_of(selection.classes, is_exact);
  // Running for longer is no cure where the samples miss the work.
  if (selection.session_samples < kFewestSoundSamples && !all_exact &&
      !coverage_notice(selection.info.ledger())) {
    notices.push_back(
        fmt::format("warning: only {}, too few to trust. Run for longer, or sample more often.",
                    counted(selection.session_samples, "sample")));
  }
  note_losses(selection, notices);
  note_heap_gaps(selection, notices);
  if (const std::optional<std::string> python = python_notice(selection.info.ledger())) {
    notices.push_back(fmt::format("warning: {}.", *python));
  }
  return notices;
}

Notices sample_notices(const Selection& selection) {
  Notices notices = doubts_about_samples(selection);
  note_jit_code(selection, notices);
  std::ranges::copy(call_count_notices(selection), std::back_inserter(notices));
  return notices;
}

std::string idle_threads_notice(size_t threads) {
  return fmt::format(
      "{} threads only waited for work, so each [idle] pool counts as one thread. --show-idle "
      "shows them all.",
      threads);
}

Notices profile_notices(const ResolvedProfile& profile) {
  Notices notices = sample_notices(profile.selection());
  if (profile.options().callers) note_cut_stacks(profile, notices);
  note_images(profile, notices);
  note_goroutines(profile, notices);
  if (const size_t idle = profile.folded_idle_threads(); idle != 0) {
    notices.push_back(idle_threads_notice(idle));
  }
  return notices;
}

Notices changed_binary_notices(const ResolvedProfile& profile) {
  Notices notices;
  for (const ImageId image : profile.images_in_use()) {
    for (const ImageProblem& problem : profile.symbolizer().problems(image)) {
      if (is_a_change(problem)) add_once(notices, problem.message);
    }
  }
  return notices;
}

Notices every_notice(const ResolvedProfile& profile) {
  Notices notices = profile_notices(profile);
  if (!profile.options().callers) note_cut_stacks(profile, notices);
  for (const ImageId image : profile.images_in_use()) {
    for (const ImageProblem& problem : profile.symbolizer().problems(image)) {
      add_once(notices, problem.message);
    }
  }
  return notices;
}

std::string remedy_for_cut_stacks(const SessionInfo& info) {
  return remedy_for_cut(commonest(info.ledger().cut_stacks), info, {});
}

Notices describe_sources(const Selection& selection) {
  Notices lines;
  for (const Path& directory : selection.directories) {
    lines.push_back("Session: " + printable(directory.native()));
  }
  lines.push_back(fmt::format("Selected {} of {} samples", total_samples(selection.profile),
                              selection.session_samples));
  return lines;
}

Notices describe_sources(const ResolvedProfile& profile) {
  Notices lines = describe_sources(profile.selection());
  for (const ImageId image : profile.images_in_use()) {
    for (const UsedFile& file : profile.symbolizer().image(image).used_files()) {
      lines.push_back(printable(
          fmt::format("{}: read {}", profile.profile().images[image].path, file.path.native())));
    }
  }
  return lines;
}

void tell_of_profile(const ResolvedProfile& profile, bool verbose, const Notify& notify) {
  if (verbose) std::ranges::for_each(describe_sources(profile), notify);
  std::ranges::for_each(profile_notices(profile), notify);
}

Notify without_repeats(Notify notify) {
  // Shared, because a Notify is copied freely.
  const auto said = std::make_shared<std::set<std::string>>();
  return [said, notify = std::move(notify)](std::string_view line) {
    if (said->emplace(line).second) notify(line);
  };
}

}  // namespace op
