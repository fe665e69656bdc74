#include "utils/optop/command_line.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "libop/base/text.h"

namespace op {
namespace {

Options::About about_optop() {
  return {.name = "optop",
          .operands = "[COMMAND [ARGUMENT...]]",
          .summary = "Shows where time is going right now, by function, binary, process or thread.",
          .examples =
              "optop -g ./server                       a command, with its callers and callees\n"
              "optop -p 4242,4243                      running processes\n"
              "sudo optop                              the whole system\n"
              "optop --session-dir=/var/lib/oprofile   follow the daemon, or a running operf\n"
              "optop --batch -n 3 --by=process         three plain frames\n"
              "\n"
              "On the screen, ? lists the keys.",
          .stop_at_operand = true};
}

uint64_t parse_count(const std::string& text, uint64_t most) {
  const uint64_t number = parse_number(text).value_or(0);
  if (number == 0 || number > most) {
    fail("\"{}\" is not a whole number from 1 to {}", printable(text), most);
  }
  return number;
}

LiveView parse_live_view(const std::string& text) {
  const std::string word = absl::AsciiStrToLower(text);
  if (word == "function") return LiveView::functions;
  if (word == "binary") return LiveView::binaries;
  if (word == "process") return LiveView::processes;
  if (word == "thread") return LiveView::threads;
  fail("\"{}\" is not one of function, binary, process, thread", printable(text));
}

// They go to operf, which checks them.
void declare_recording_options(Options& options, TopRequest& request) {
  Arguments& passed = request.recorder_options;
  const auto pass_value = [&](const Options::Name& name, const char* placeholder,
                              const char* help) {
    options.value(name, placeholder, help, [&passed, name](const std::string& value) {
      passed.push_back(fmt::format("--{}={}", name.long_name, value));
    });
  };
  const auto pass_flag = [&](const Options::Name& name, const char* help) {
    options.flag(name, help, [&passed, name] { passed.push_back("--" + name.long_name); });
  };
  pass_value({"pid", 'p'}, "PIDS", "watch running processes");
  pass_flag({"system-wide", 's'}, "watch everything; this is the default without a target");
  pass_flag({"callgraph", 'g'}, "record call stacks, for totals, callers and callees");
  pass_value({"events", 'e'}, "EVENTS", "what to sample, as for operf");
  pass_value({"frequency"}, "HZ", "samples a second (4000; 1000 with -g)");
  options.value({"operf"}, "OPTION", "give operf any other option, as in --operf=--unwind=fp",
                [&passed](const std::string& option) {
                  if (!option.starts_with("--") || option == "--") {
                    fail("\"{}\" is not a long option of operf", printable(option));
                  }
                  passed.push_back(option);
                });
  options.value({"session-dir"}, "DIR",
                "follow the recorder that writes there; with a target, record there and keep it",
                [&request](const std::string& directory) {
                  if (directory.empty()) fail("it needs the name of a directory");
                  request.session_dir = directory;
                });
}

void declare_showing_options(Options& options, TopRequest& request) {
  options.value({"by"}, "WHAT", "start with function (the default), binary, process or thread",
                [&](const std::string& word) { request.query.view = parse_live_view(word); });
  options.flag({"inclusive"}, "order functions by their total with callees",
               request.query.by_total);
  options.flag({"all", 'a'}, "show everything so far, not the last seconds", request.everything);
  options.value({"window", 'w'}, "SECONDS", "how many seconds those are (5)",
                [&](const std::string& text) { request.live.window_s = parse_count(text, 300); });
  options.value({"interval", 'i'}, "SECONDS", "the time between frames (2)",
                [&](const std::string& text) {
                  const double seconds = parse_real(text).value_or(0);
                  if (seconds < 0.1 || seconds > 86400) {
                    fail("\"{}\" is not a number of seconds from 0.1 to 86400", printable(text));
                  }
                  request.interval_ns = static_cast<uint64_t>(seconds * kSecondNs);
                });
  options.flag({"batch", 'b'}, "print plain frames; this is the default without a terminal",
               request.batch);
  options.value({"iterations", 'n'}, "N", "stop after N frames", [&](const std::string& text) {
    request.iterations = parse_count(text, UINT32_MAX);
  });
  options.value({"rows"}, "N", "the rows of each table in a plain frame (20)",
                [&](const std::string& text) { request.rows = parse_count(text, UINT32_MAX); });
  options.value({"demangle", 'D'}, "STYLE", "none, normal, smart or short (the default)",
                [&](const std::string& word) {
                  const std::optional<Demangling> style = parse_demangling(word);
                  if (!style)
                    fail("\"{}\" is not one of none, normal, smart, short", printable(word));
                  request.live.demangling = *style;
                });
}

bool names_a_target(const std::string& option) {
  const std::string name = option.substr(0, option.find('='));
  return name == "--pid" || name == "--system-wide" || name == "--name" || name == "--cgroup";
}

}  // namespace

std::optional<TopRequest> parse_top_command(const Arguments& arguments) {
  TopRequest request;
  Options options(about_optop());
  declare_recording_options(options, request);
  declare_showing_options(options, request);
  std::optional<Arguments> command = options.parse(arguments);
  if (!command) return std::nullopt;
  request.command = std::move(*command);

  if (!request.command.empty() || std::ranges::any_of(request.recorder_options, names_a_target)) {
    return request;
  }
  request.records = request.session_dir.empty();
  if (request.records) {
    request.recorder_options.emplace_back("--system-wide");
  } else if (!request.recorder_options.empty()) {
    fail(
        "{} is for recording, but --session-dir alone follows another recorder. Name a command, "
        "--pid or --system-wide to record there",
        printable(request.recorder_options.front()));
  }
  return request;
}

}  // namespace op
