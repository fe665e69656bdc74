#include "utils/opcontrol/command_line.h"

#include <algorithm>

#include "daemon/control/saved_session.h"
#include "libop/base/error.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"

namespace op {
namespace {

template <typename... Args>
[[noreturn]] void refuse_usage(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...)).verbatim();
}

[[noreturn]] void refuse_word(std::string_view word, bool lacks_value) {
  const std::string name = printable(word.substr(0, word.find('=')));
  if (lacks_value) refuse_usage("No value given for option {}", name);
  for (const std::string_view family : {"--xen", "--no-xen", "--active-domains", "--s390"}) {
    if (name.starts_with(family)) fail("{}: Xen and s390 options are not supported", name);
  }
  refuse_usage("Unknown option \"{}\". See opcontrol --help", name);
}

// In OProfile's opcontrol a flag swallows the word after it, and scripts have come to rely on it.
void check_operands(const Arguments& words, const Arguments& operands) {
  for (const std::string& operand : operands) {
    const auto flag = std::adjacent_find(
        words.begin(), words.end(), [&](const std::string& before, const std::string& word) {
          return word == operand && before.starts_with('-') && before.find('=') == before.npos;
        });
    if (flag == words.end()) refuse_word(operand, false);
    print_notice(fmt::format("opcontrol: \"{}\" after {} is ignored", printable(operand), *flag));
  }
}

class OrdersParser {
 public:
  OrdersParser() {
    declare_actions();
    declare_what_is_sampled();
    declare_kernel_and_buffers();
    options_.begin_additions();
    setting({"max-size"}, "SIZE", "delete the oldest samples past this size, as in 500M; 0 is off",
            set_max_size);
    const auto set_python = [this](bool on) {
      orders_.changes.edits.emplace_back([on](DaemonSettings& to) { to.python = on; });
    };
    options_.flag({"python"}, "record every user's Python functions; all can read their names",
                  [=] { set_python(true); });
    options_.flag({"no-python"}, "record Python as native code (the default)",
                  [=] { set_python(false); });
  }

  std::optional<Orders> parse(const Arguments& arguments) {
    if (arguments.empty() || std::any_of(arguments.begin(), arguments.end(), [](const auto& word) {
          return word == "-?" ||
                 (word.starts_with("--h") && std::string_view("--help").starts_with(word));
        })) {
      print_notice(trim(options_.help()));  // where Eclipse looks for it
      return std::nullopt;
    }
    const std::optional<Arguments> operands = options_.parse(arguments);
    if (!operands) return std::nullopt;
    check_operands(arguments, *operands);
    check_combination();
    return orders_;
  }

 private:
  void declare_actions() {
    action({"init"}, Action::init, "check that profiling works; make the session directory");
    options_.flag({"setup"}, "save the settings given with it (they are saved anyway)", setup_);
    options_.flag({"status"}, "show the daemon's state and the settings", orders_.status);
    action({"start-daemon"}, Action::start_daemon, "start the daemon, but do not sample yet");
    action({"start", 's'}, Action::start, "start sampling, and the daemon if need be");
    action({"dump", 'd'}, Action::dump, "write the samples so far to disk");
    action({"stop", 't'}, Action::stop, "stop sampling and write the samples");
    action({"shutdown", 'h'}, Action::shutdown, "stop sampling and end the daemon");
    action({"reset"}, Action::reset, "delete the current session's samples");
    value({"save"}, "NAME", "rename the current session, and begin another",
          [this](const std::string& name) {
            check_session_name(name);
            orders_.save_name = name;
            choose(Action::save, "--save");
          });
    action({"deinit"}, Action::deinit, "end the daemon, if there is one");
    options_.flag({"list-events", 'l'}, "list this machine's events", orders_.list_events);
    options_.optional_value(
        {"verbose", 'V'}, "LIST", "have a new daemon log requests and counts; any LIST means all",
        [this](const std::string&) { orders_.verbose = true; },
        [](std::string_view word) { return !word.starts_with('-'); });
  }

  void declare_what_is_sampled() {
    value({"event", 'e'}, "SPEC", "NAME[:COUNT[:MASK[:KERNEL[:USER]]]] or default; repeatable",
          [this](const std::string& spec) { orders_.changes.events.push_back(spec); });
    setting({"separate", 'p'}, "LIST", "keep apart in reports: none,lib,kernel,thread,cpu,all",
            set_separation);
    number({"callgraph", 'c'}, "DEPTH", "record stacks up to this deep; 0 is off",
           &DaemonSettings::callgraph_depth);
    setting({"image", 'i'}, "PATHS", "record only these binaries, or all", set_images);
    setting({"session-dir"}, "DIR", "where samples go (default /var/lib/oprofile)",
            set_session_dir);
  }

  void declare_kernel_and_buffers() {
    setting({"vmlinux"}, "FILE", "the kernel's symbols and lines (default /proc/kallsyms)",
            set_vmlinux);
    options_.flag({"no-vmlinux"}, "show the kernel as one row", [this] {
      orders_.changes.edits.emplace_back([](DaemonSettings& to) { to.vmlinux = kVmlinuxNone; });
    });
    setting({"kernel-range"}, "START,END", "saved but not used: the kernel reports its own range",
            set_kernel_range);
    number({"buffer-size"}, "N", "saved but not used: samples are counted, not buffered",
           &DaemonSettings::buffer_size);
    number({"buffer-watershed"}, "N", "empty a CPU's buffer when it has room for only N samples",
           &DaemonSettings::buffer_watershed);
    number({"cpu-buffer-size"}, "N", "room for N samples in each CPU's buffer; 0 is the default",
           &DaemonSettings::cpu_buffer_size);
  }

  void choose(Action action, const std::string& option) {
    if (orders_.action != Action::none && orders_.action != action) several_actions_ = true;
    orders_.action = action;
    action_option_ = option;
  }

  void action(const Options::Name& name, Action action, std::string help) {
    options_.flag(name, std::move(help), [=, this] { choose(action, "--" + name.long_name); });
  }

  void value(const Options::Name& name, std::string placeholder, std::string help,
             const Options::Handler& handler) {
    options_.value(name, std::move(placeholder), std::move(help), [=](const std::string& text) {
      if (text.empty() || text.starts_with('-')) refuse_word("--" + name.long_name, true);
      handler(text);
    });
  }

  void setting(const Options::Name& name, std::string placeholder, std::string help,
               SettingEdit (*parse)(const std::string&)) {
    value(name, std::move(placeholder), std::move(help),
          [=, this](const std::string& text) { orders_.changes.edits.push_back(parse(text)); });
  }

  void number(const Options::Name& name, std::string placeholder, std::string help,
              uint32_t DaemonSettings::*field) {
    value(name, std::move(placeholder), std::move(help), [=, this](const std::string& text) {
      const std::optional<uint32_t> parsed = parse_number<uint32_t>(text);
      if (!parsed) {
        refuse_usage("Argument for --{}, {}, is not a valid number.", name.long_name,
                     printable(text));
      }
      orders_.changes.edits.emplace_back([=](DaemonSettings& to) { to.*field = *parsed; });
    });
  }

  void check_combination() const {
    if (orders_.list_events || orders_.status) return;
    if (several_actions_)
      refuse_usage("Option \"{}\" not valid with other options.", action_option_);
    const bool takes_settings = orders_.action == Action::none || orders_.action == Action::start ||
                                orders_.action == Action::start_daemon;
    if ((setup_ || !orders_.changes.empty()) && !takes_settings) {
      refuse_usage("Option \"--setup\" not valid with \"{}\".", action_option_);
    }
    if (orders_.changes.empty() && orders_.action == Action::none) {
      refuse_usage("No options specified for --setup.");
    }
  }

  Options options_{{.name = "opcontrol",
                    .summary = "Profiles the whole system in the background. Settings are saved.",
                    .examples = R"(opcontrol --start; ./a.out; opcontrol --stop; opreport
                                   opcontrol --event=CPU_CLOCK:250000 --separate=kernel --callgraph=32
                                   opcontrol --max-size=500M --start
                                   opcontrol --save=before; opreport session:before)",
                    .on_bad_option = refuse_word}};
  Orders orders_;
  std::string action_option_;
  bool several_actions_ = false;
  bool setup_ = false;
};

}  // namespace

std::optional<Orders> parse_orders(const Arguments& arguments) {
  return OrdersParser().parse(arguments);
}

}  // namespace op
