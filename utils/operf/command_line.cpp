#include "utils/operf/command_line.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "daemon/sources/calls/probe_catalog.h"
#include "libop/base/text.h"
#include "libop/session/metrics/waiting.h"

namespace op {
namespace {

Options::About about_operf() {
  return {
      .name = "operf",
      .operands = "COMMAND [ARGUMENT...] | --pid=PIDS | --system-wide",
      .summary = "Records where a command, a running process or the whole system spends its time.",
      .examples =
          "operf ./server && opreport -l          the hottest functions\n"
          "operf -g make && opreport --tree       whole call stacks, children included\n"
          "operf --wall ./job && opreport         where it waits, and for what\n"
          "operf --heap ./job && opreport         who allocates, and what is never freed\n"
          "operf --repeat=5 ./job                 five runs, so that opdiff can judge noise\n"
          "operf --pid=4242 --duration=10         ten seconds of a running process\n"
          "operf --name=nginx --children          a whole service, until Ctrl-C\n"
          "operf -e CPU_CLOCK,PAGE_FAULTS ./job   two events at once; ophelp lists them\n"
          "sudo operf --system-wide               everything, until Ctrl-C\n",
      .stop_at_operand = true};
}

uint64_t parse_seconds(const std::string& text, bool allow_zero) {
  constexpr double kMaxSeconds = 1e9;
  const double seconds = parse_real(text).value_or(-1);
  if (seconds > kMaxSeconds || seconds < (allow_zero ? 0 : 1e-6)) {
    fail("'{}' is not a number of seconds, such as 10 or 0.5", text);
  }
  return static_cast<uint64_t>(seconds * kSecondNs);
}

uint64_t parse_size_between(const std::string& text, uint64_t least, uint64_t most) {
  const uint64_t bytes = parse_byte_size(text).value_or(0);
  if (bytes < least || bytes > most) {
    fail("'{}' is not a size from {} to {} bytes ({}K)", text, least, most, most / 1024);
  }
  return bytes;
}

template <typename T>
T parse_positive(const std::string& text, std::string_view what) {
  const T number = parse_number<T>(text).value_or(0);
  if (number <= 0) fail("'{}' is not {}", text, what);
  return number;
}

void check_verbose_levels(const std::string& list) {
  constexpr std::array kLevels{"debug", "record", "convert", "misc", "sfile", "arcs", "all"};
  for (const std::string& level : split(list)) {
    if (std::find(kLevels.begin(), kLevels.end(), level) == kLevels.end()) {
      fail("'{}' is not one of debug, record, convert, misc, sfile, arcs and all", level);
    }
  }
}

// What only makes sense once every option has been seen.
struct Choices {
  bool system_wide = false;
  bool callgraph = false;
  std::optional<UnwindMethod> unwind;
  std::optional<bool> python;
};

void declare_classic_options(Options& options, OperfRequest& request, Choices& choices) {
  RecorderSettings& settings = request.settings;
  options.value(
      {"pid", 'p'}, "PIDS", "profile running processes, and the children that they start",
      [&](const std::string& list) {
        for (const auto word : absl::StrSplit(list, absl::ByAnyChar(", \n"), absl::SkipEmpty())) {
          request.processes.pids.push_back(
              parse_positive<pid_t>(std::string(word), "a process ID"));
        }
        if (request.processes.pids.empty()) fail("'{}' is not a process ID", list);
      });
  options.flag({"system-wide", 's'}, "profile every process and the kernel", choices.system_wide);
  options.list({"events", 'e'}, "EVENTS",
               "what to sample, each as NAME[:COUNT[:MASK[:KERNEL[:USER]]]]", request.event_lists);
  options.flag({"callgraph", 'g'}, "record call stacks", choices.callgraph);
  options.flag({"separate-thread", 't'}, "make reports show each thread apart",
               [&] { request.separation.insert(dimension::kThread); });
  options.flag({"separate-cpu", 'c'}, "make reports show each CPU apart",
               [&] { request.separation.insert(dimension::kCpu); });
  options.value({"session-dir", 'd'}, "DIR", "where to keep the profile (./oprofile_data)",
                request.session_dir);
  options.flag({"append", 'a'}, "add to the current profile instead of replacing it",
               request.append);
  options.value({"vmlinux", 'k'}, "FILE", "take kernel symbols and lines from this file",
                settings.vmlinux);
  options.flag({"lazy-conversion", 'l'}, "has no effect: there is no conversion to put off", [] {});
  options.value({"verbose", 'V'}, "LEVELS",
                "print the settings and the ledger, for any level, such as all",
                [&](const std::string& list) {
                  check_verbose_levels(list);
                  request.verbose = true;
                });
}

void declare_sampling_options(Options& options, OperfRequest& request, Choices& choices) {
  RecorderSettings& settings = request.settings;
  options.value(
      {"frequency"}, "HZ", "samples a second, for events without a COUNT (4000; 1000 with -g)",
      [&](const std::string& text) {
        settings.frequency_hz = parse_positive<uint64_t>(text, "a number of samples a second");
      });
  options.value({"delay"}, "SECONDS", "wait this long before sampling",
                [&](const std::string& text) { request.delay_ns = parse_seconds(text, true); });
  options.value({"duration"}, "SECONDS", "stop after sampling this long, and end the command",
                [&](const std::string& text) { request.duration_ns = parse_seconds(text, false); });
  options.flag({"exit-status"}, "exit with the command's status", request.pass_exit_status);
  options.value({"unwind"}, "dwarf|fp|mixed",
                "record call stacks by unwind tables (the default), frame pointers, or both",
                [&](const std::string& text) {
                  const std::string method = absl::AsciiStrToLower(text);
                  settings.frame_chain = method == "mixed";
                  if (method != "dwarf" && method != "fp" && method != "mixed") {
                    fail("'{}' is neither dwarf nor fp nor mixed", text);
                  }
                  choices.unwind =
                      method == "fp" ? UnwindMethod::frame_pointers : UnwindMethod::dwarf;
                });
  options.value({"stack-size"}, "BYTES",
                "record call stacks, unwinding this much stack (32K; at most 63K)",
                [&](const std::string& text) {
                  // The kernel's limit is just under 64 KiB, which is what people ask for.
                  settings.stack_copy_bytes = parse_size_between(text, 64, 64 * 1024);
                });
  options.flag({"precise"}, "ask the hardware for the least skid that it offers", settings.precise);
  options.value({"buffer-size"}, "BYTES",
                "the kernel's buffer for each CPU; more prevents lost samples",
                [&](const std::string& text) {
                  settings.ring_bytes = parse_size_between(text, 4096, 1 << 30);
                });
}

void declare_metric_options(Options& options, OperfRequest& request, Choices& choices) {
  options.flag({"wall"}, "record where threads wait as well as where they run; implies -g", [&] {
    request.event_lists.emplace_back(kWallClockEvent);
    choices.callgraph = true;
  });
  options.optional_value(
      {"heap"}, "BYTES", "record a command's allocations, with stacks; --heap=1 takes every block",
      [&](const std::string& text) {
        request.settings.heap_interval = text.empty() ? 0 : parse_size_between(text, 1, 1 << 30);
        choices.callgraph = true;
      });
}

void declare_counting_options(Options& options, RecorderSettings& settings) {
  const auto counter = [&settings](bool counts_lines) {
    return [&settings, counts_lines](const std::string& list) {
      if (!settings.probes) settings.probes = std::make_shared<ProbeCatalog>();
      settings.probes->add(list, counts_lines);
    };
  };
  options.value({"calls"}, "FUNCTIONS", "count every call of these, each a [LIB:]GLOB",
                counter(false));
  options.value({"count-lines"}, "FUNCTIONS",
                "as root, also count how often each line of these runs", counter(true));
}

void declare_run_options(Options& options, OperfRequest& request) {
  options.flag({"cpu-wide"}, "as root, sample whole CPUs for the target, which catches short tasks",
               request.settings.cpu_wide);
  options.value({"repeat"}, "N", "record N runs of the command in one session, for opdiff",
                [&](const std::string& text) {
                  request.repeat = parse_positive<unsigned>(text, "a number of runs");
                });
}

void declare_flush_option(Options& options, RecorderSettings& settings) {
  options.value({"flush-interval"}, "SECONDS",
                "write samples this often, for a live reader (10; 2 without a command)",
                [&](const std::string& text) {
                  settings.flush_interval_ns = parse_seconds(text, false);
                  if (settings.flush_interval_ns < kSecondNs / 10) fail("the least is 0.1");
                  settings.first_flush_ns = std::min(settings.flush_interval_ns, kSecondNs / 2);
                });
}

void declare_service_options(Options& options, OperfRequest& request) {
  ProcessChoice& processes = request.processes;
  options.list({"name"}, "GLOB", "as --pid, for the running processes of that name",
               processes.names);
  options.value({"cgroup"}, "PATH", "as --pid, for the processes of a container or systemd unit",
                [&](const std::string& path) {
                  if (path.empty()) fail("it needs a path, such as /system.slice/nginx.service");
                  processes.cgroups.push_back(path);
                });
  options.flag({"children"}, "with those or --pid, also the children that already run",
               processes.with_children);
  options.flag({"follow"}, "go on until all that the command started has ended", request.follow);
  options.flag({"pausable"}, "let SIGUSR2 pause sampling, and SIGUSR1 resume it", request.pausable);
  options.flag({"start-paused"}, "the same, and wait for SIGUSR1 before sampling",
               [&] { request.pausable = request.start_paused = true; });
}

void declare_python_options(Options& options, Choices& choices) {
  options.flag({"no-python"}, "record Python as native code, and do not read its memory",
               [&] { choices.python = false; });
  options.flag({"python"}, "record Python's functions and lines with --system-wide too",
               [&] { choices.python = true; });
}

void declare_jit_options(Options& options, OperfRequest& request) {
  options.flag({"jit-flags"}, "prepare every java and node that the command starts, for a script",
               [&] { request.jit_flags = JitFlagPolicy::all; });
  options.flag({"no-jit-flags"}, "do not add the flags that make java and node name their code",
               [&] { request.jit_flags = JitFlagPolicy::none; });
  options.flag({"attach-java"}, "have running Java processes name their methods",
               request.attach_java);
}

void check_target_options(const OperfRequest& request, const Choices& choices) {
  const RecorderSettings& settings = request.settings;
  const int targets =
      int{!request.command.empty()} + int{!request.processes.empty()} + int{choices.system_wide};
  if (targets == 0)
    fail("nothing to profile: give a command, --pid=PID or --system-wide (see --help)");
  if (targets > 1) fail("give only one of a command, --pid and --system-wide");
  if (request.processes.with_children && request.processes.empty()) {
    fail("--children needs --pid, --name or --cgroup; a command's children are always recorded");
  }
  if (settings.heap_interval && request.command.empty()) {
    fail(
        "--heap needs a command: it loads a library into the program as that starts, and cannot "
        "join one that is running. Start it again as operf --heap COMMAND");
  }
  if (request.attach_java && request.processes.empty())
    fail("--attach-java needs --pid, --name or --cgroup");
  if (request.jit_flags == JitFlagPolicy::all && request.command.empty())
    fail("--jit-flags needs a command");
  if (request.follow && request.command.empty()) fail("--follow needs a command");
  if (request.start_paused && request.delay_ns != 0)
    fail("give only one of --start-paused and --delay");
  if (request.pass_exit_status && request.command.empty()) fail("--exit-status needs a command");
  if (request.repeat != 0 && request.command.empty()) {
    fail(
        "--repeat needs a command to run again; use --append to add a run of --pid or "
        "--system-wide");
  }
  if (choices.system_wide && settings.probes) {
    fail("--calls and --count-lines need a command or --pid, since they slow down what they count");
  }
  if (choices.system_wide && settings.cpu_wide) fail("--cpu-wide needs a command or --pid");
}

void settle_scope(OperfRequest& request, const Choices& choices) {
  RecorderSettings& settings = request.settings;
  settings.scope = choices.system_wide          ? Scope::system
                   : !request.processes.empty() ? Scope::process
                                                : Scope::command;
  settings.sample_from_exec = request.delay_ns == 0 && !request.start_paused;
  // Scripts signal such a recording and start opreport at once, without waiting for its end.
  if (settings.scope != Scope::command && settings.first_flush_ns == 0) {
    settings.flush_interval_ns = 2 * kSecondNs;
  }
}

void settle_stacks(RecorderSettings& settings, const Choices& choices) {
  const bool has_stack_size = settings.stack_copy_bytes != 0;
  settings.unwind = choices.unwind.value_or(
      choices.callgraph || has_stack_size ? UnwindMethod::dwarf : UnwindMethod::none);
  if (settings.unwind == UnwindMethod::dwarf) {
    settings.default_rate_hz = kLightRateHz;
  } else if (settings.heap_interval) {
    fail("--heap unwinds by tables; leave out --unwind=fp");
  } else if (has_stack_size) {
    fail("--stack-size is for --unwind=dwarf; frame pointers need no copy of the stack");
  }
}

}  // namespace

std::optional<OperfRequest> parse_operf_arguments(const Arguments& arguments) {
  OperfRequest request{.arguments = arguments};
  Choices choices;
  Options options(about_operf());
  declare_classic_options(options, request, choices);
  options.begin_additions();
  declare_sampling_options(options, request, choices);
  options.begin_additions();
  declare_metric_options(options, request, choices);
  declare_counting_options(options, request.settings);
  declare_run_options(options, request);
  options.begin_additions();
  declare_flush_option(options, request.settings);
  declare_service_options(options, request);
  declare_python_options(options, choices);
  declare_jit_options(options, request);
  std::optional<Arguments> command = options.parse(arguments);
  if (!command) return std::nullopt;
  request.command = std::move(*command);
  if (request.session_dir.empty()) fail("--session-dir needs the name of a directory");
  check_target_options(request, choices);
  settle_scope(request, choices);
  request.settings.python = choices.python.value_or(!choices.system_wide);
  settle_stacks(request.settings, choices);
  return request;
}

}  // namespace op
