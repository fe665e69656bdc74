#include "libpp/report/remedies.h"

#include <fmt/core.h>

#include <optional>

#include "libop/base/program/installed.h"
#include "libop/base/text.h"
#include "libop/session/metrics/exact_counts.h"
#include "libop/session/metrics/heap_metrics.h"

namespace op {

namespace {

// For the runtimes that no other way of unwinding would help. Otherwise it is empty.
std::string_view remedy_in_runtime(const CutPlace& place) {
  if (place.language == Language::go) {
    return "They end in Go code that has no frame, as in assembly or while a goroutine starts. "
           "Their innermost frames are kept.";
  }
  if (!place.is_generated || !place.program.starts_with("java")) return {};
  return "Run java with -XX:+PreserveFramePointer, which operf -g java ... adds by itself.";
}

}  // namespace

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

std::string remedy_for_nameless_code(std::string_view program, SampledBy recorder) {
  if (recorder == SampledBy::perf) {
    return "opimport reads no JIT maps: record with operf, or run perf inject --jit first.";
  }
  if (program.starts_with("java")) {
    const std::optional<Path> agent = find_own_file("libjvmti_oprofile.so");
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

}  // namespace op
