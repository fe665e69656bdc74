#include "libpp/report/notices.h"

#include <algorithm>
#include <map>

#include "libop/base/program/installed.h"
#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libop/session/metrics/coverage.h"
#include "libop/session/metrics/heap_metrics.h"
#include "libop/session/metrics/python_notice.h"
#include "libop/session/metrics/waiting.h"
#include "libpp/report/counted_code.h"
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

// Advice names the flags of whichever program took the samples.
enum class SampledBy { operf, daemon, perf };

SampledBy sampled_by(const SessionInfo& info) {
  const std::string_view name = info.runs.empty() ? std::string_view() : info.runs.back().recorder;
  if (name == "oprofiled") return SampledBy::daemon;
  return name == "opimport" ? SampledBy::perf : SampledBy::operf;
}

std::string_view remedy_for_loss(std::string_view cause, SampledBy recorder) {
  if (cause == loss::kRingOverflow || cause == loss::kOverload) {
    switch (recorder) {
      case SampledBy::operf:
        return " Sample less often, or copy less of each stack with --stack-size.";
      case SampledBy::daemon:
        return " Sample less often, or raise opcontrol --cpu-buffer-size.";
      case SampledBy::perf:
        return " Sample less often, or raise perf record --mmap-pages.";
    }
  }
  if (cause == heap::kBufferFull) return " operf was stopped, or could not keep up.";
  if (cause == loss::kWriteFailed) return " Make room in the session directory.";
  return "";
}

void note_losses(const Selection& selection, Notices& notices) {
  Ledger ledger = selection.info.ledger();
  for (const char* asked_for : {loss::kFiltered, loss::kExpired}) {
    ledger.received -= std::min(ledger.received, counter(ledger.lost, asked_for));
    ledger.lost.erase(asked_for);
  }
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

std::string advice_for_runtime(std::string_view program, SampledBy recorder) {
  if (recorder == SampledBy::perf) {
    return "opimport reads no JIT maps: record with operf, or run perf inject --jit first.";
  }
  if (program.starts_with("java")) {
    const std::optional<Path> agent = find_own_library("libjvmti_oprofile.so");
    return "Record it with operf --jit-flags COMMAND or operf --attach-java --name=java, or run "
           "java with " +
           (agent ? "-agentpath:" + printable(agent->native())
                  : "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit");
  }
  constexpr std::pair<std::string_view, std::string_view> kAdvice[] = {
      {"node", "Start it with operf --jit-flags COMMAND, or run node with --perf-basic-prof."},
      {"deno", "Run deno with --v8-flags=--perf-basic-prof."},
      {"chrom", "Run it with --no-sandbox --js-flags=--perf-basic-prof."},
      {"python", "Run Python 3.12 or later with -X perf."},
      {"dotnet", "Run it with DOTNET_PerfMapEnabled=1."},
      {"mono", "Run mono with --jitmap."},
      {"beam", "Run erl with +JPperf true."},
      {"wasmtime", "Run wasmtime with --profile=perfmap."},
  };
  for (const auto& [prefix, advice] : kAdvice) {
    if (program.starts_with(prefix)) return std::string(advice);
  }
  return "Have its runtime write /tmp/perf-PID.map or a jitdump file, or call libopagent.";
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
        printable(program), advice_for_runtime(program, sampled_by(selection.info))));
  }
  const uint64_t overlaps = counter(selection.info.ledger().incidents, incident::kJitOverlap);
  if (has_named && overlaps > 0) {
    notices.push_back(fmt::format(
        "warning: {} JIT map entries overlap earlier ones. The later name was taken each time, "
        "which may be wrong; a jitdump file (node --perf-prof) tells them apart by time.",
        overlaps));
  }
}

// Where most of the cut stacks end.
struct CutPlace {
  std::string_view program;
  bool is_generated = false;
  Language language = Language::unknown;

  auto operator<=>(const CutPlace&) const = default;
};

// For the runtimes that no other way of unwinding would help. Otherwise it is empty.
std::string_view remedy_in_runtime(const CutPlace& place) {
  if (place.language == Language::go) {
    return "They end in Go code that has no frame, as in assembly or while a goroutine starts. "
           "Their innermost frames are kept.";
  }
  if (!place.is_generated || !place.program.starts_with("java")) return {};
  return "Run java with -XX:+PreserveFramePointer, which operf -g java ... adds by itself.";
}

std::string remedy_for_cut(std::string_view cause, const SessionInfo& info, const CutPlace& place) {
  const SampledBy recorder = sampled_by(info);
  if (cause == cut::kUserFramesLost)
    return "Record with perf record --call-graph=fp, without defer.";
  if (cause == cut::kOverload) return "Sample less often.";
  if (cause == cut::kCallRecordLost) return "Raise --buffer-size.";
  if (cause == cut::kTooDeep) {
    return recorder == SampledBy::daemon
               ? "Their innermost frames are kept; opcontrol --callgraph sets how many."
               : "Their innermost frames are kept.";
  }
  if (cause == cut::kLostInRuntime) {
    return "Go's runtime left no way back to their callers. Their innermost frames are kept.";
  }
  if (cause == cut::kOtherStack) {
    return fmt::format("Go had left the goroutine's stack; to follow it there, record with {}.",
                       recorder == SampledBy::perf     ? "perf record -g, or operf -g"
                       : recorder == SampledBy::daemon ? "the program named in opcontrol --image"
                                                       : "--unwind=mixed");
  }
  if (cause == cut::kSleepMissed) return "Record for longer, or with a higher --frequency.";
  if (cause == cut::kSleeperForbidden) return "Record as root, or start the program with operf.";
  if (cause == cut::kCopyTooShort) {
    switch (recorder) {
      case SampledBy::operf:
        return "Record with a larger --stack-size.";
      case SampledBy::daemon:
        return "The daemon's copy has a fixed size; operf --system-wide can take a larger one.";
      case SampledBy::perf:
        return "Record with a larger copy, up to perf record --call-graph=dwarf,65528.";
    }
  }
  if (const std::string_view remedy = remedy_in_runtime(place); !remedy.empty())
    return std::string(remedy);
  if (info.runs.empty() || info.runs.back().unwind != UnwindMethod::dwarf) {
    return fmt::format(
        "Record with {}, which needs no frame pointers.",
        recorder == SampledBy::perf ? "perf record --call-graph=dwarf" : "--unwind=dwarf");
  }
  if (cause == cut::kBadFrame) {
    return fmt::format(
        "Their callers were not in the copy of the stack; for code with frame pointers, try {}.",
        recorder == SampledBy::perf     ? "perf record -g"
        : recorder == SampledBy::daemon ? "operf --system-wide --unwind=fp"
                                        : "--unwind=fp");
  }
  if (place.is_generated) {
    return "They end in JIT code that keeps no frame pointer; its runtime may have a flag for "
           "that.";
  }
  return recorder == SampledBy::perf
             ? "Give opimport the recorded binaries with --root or --image-path, or build them "
               "with unwind tables."
             : "Build their code with unwind tables or -fno-omit-frame-pointer.";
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

}  // namespace op
