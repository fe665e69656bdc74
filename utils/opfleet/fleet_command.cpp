#include "utils/opfleet/fleet_command.h"

#include <algorithm>

#include "libop/base/text.h"

namespace op::fleet {
namespace {

constexpr char kFleetSummary[] =
    "Keeps the profiles of many machines in ClickHouse, and asks all of them at once.";

constexpr char kFleetExamples[] =
    "export OPFLEET_SERVER=https://clickhouse.example.com:8443\n"
    "opfleet init --keep=30d                     create the tables\n"
    "opfleet push --label=service=web --follow   on each host, beside the daemon\n"
    "opfleet list                                hosts, labels and periods\n"
    "opfleet report -l time:-1h..                what costs most; takes opreport's options\n"
    "opfleet report -l --by=host 'host:web-*'    which host is different\n"
    "opfleet diff { label:version=1.3 } { label:version=1.4 }\n"
    "opfleet pull --session-dir=DIR time:-1h..   a session for any of the tools\n"
    "opfleet expire                              delete old days, where the server does not\n"
    "\n"
    "The server selects by host:LIST, label:KEY=LIST, event:LIST and time:FROM..TO. Lists hold\n"
    "names or globs. The password comes from OPFLEET_PASSWORD or --password-file.";

// Each verb, with the options that it takes besides those of the connection.
const std::map<std::string, std::vector<std::string>, std::less<>>& fleet_verbs() {
  static const std::map<std::string, std::vector<std::string>, std::less<>> verbs = {
      {"init", {"cluster", "keep"}},
      {"push", {"session-dir", "host", "label", "follow", "interval", "image-path"}},
      {"pull", {"session-dir", "bucket"}},
      {"list", {}},
      {"expire", {}},
      {"report", {}},
      {"diff", {}}};
  return verbs;
}

constexpr std::string_view kConnectionOptions[] = {"--server",  "--user",     "--password-file",
                                                   "--ca-file", "--database", "--timeout"};

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string read_password(const std::string& path) {
  constexpr size_t kLongestFile = 4096;
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));  // it may be a pipe
  const std::optional<std::string> text = fd ? read_all(fd.get(), kLongestFile) : std::nullopt;
  if (!text) fail_errno("read the file");
  return text->substr(0, text->find_first_of("\r\n"));
}

uint32_t parse_seconds(std::string_view text) {
  const auto seconds =
      parse_number<uint32_t>(text.substr(0, text.size() - (text.ends_with('s') ? 1 : 0)));
  if (!seconds || *seconds == 0 || *seconds > kDayS) {
    fail("\"{}\" is not a number of seconds from 1 to {}", printable(text), kDayS);
  }
  return *seconds;
}

uint32_t parse_days(std::string_view text) {
  const bool has_unit = text.ends_with('d') || text.ends_with('w');
  const auto number = parse_number<uint16_t>(text.substr(0, text.size() - (has_unit ? 1 : 0)));
  const uint32_t days = number.value_or(0) * (text.ends_with('w') ? 7 : 1);
  if (days == 0 || days > kMaxKeepDays) {
    fail("\"{}\" is not a time from 1d to {}d, in days or weeks", printable(text), kMaxKeepDays);
  }
  return days;
}

uint32_t parse_bucket(const std::string& text) {
  const auto* found = std::ranges::find(kSpansS, text, bucket_name);
  if (found == std::end(kSpansS)) fail("\"{}\" is not one of 1m, 10m, 1h, 1d", printable(text));
  return *found;
}

void add_label(Origin& origin, const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) fail("write KEY=VALUE");
  require_label(text.substr(0, equals), text.substr(equals + 1));
  origin.labels[text.substr(0, equals)] = text.substr(equals + 1);
}

void declare_connection_options(Options& options, Command& command) {
  Connection& connection = command.connection;
  options.value({"server"}, "URL", "ClickHouse's HTTP or HTTPS port (default: OPFLEET_SERVER)",
                connection.url);
  options.value({"user"}, "NAME", "who logs in (default: OPFLEET_USER)", connection.user);
  options.value(
      {"password-file"}, "FILE", "its first line is the password (default: OPFLEET_PASSWORD)",
      [&connection](const std::string& path) { connection.password = read_password(path); });
  options.value({"ca-file"}, "FILE", "the authority that signed the server's certificate",
                connection.ca_file);
  options.value({"database"}, "NAME", "where the tables are (default: oprofile)", command.database);
  options.value(
      {"timeout"}, "SECONDS", "how long one request may take (default: 120)",
      [&connection](const std::string& text) { connection.timeout_s = parse_seconds(text); });
}

void declare_verb_options(Options& options, Command& command) {
  const auto require_verb = [&command](const std::string& name) {
    const auto verb = fleet_verbs().find(command.verb);
    if (verb != fleet_verbs().end() && std::ranges::count(verb->second, name) == 0) {
      fail("opfleet {} does not take it", command.verb);
    }
  };
  const auto value = [&](const std::string& name, const char* placeholder, const char* help,
                         const Options::Handler& handler) {
    options.value({name}, placeholder, help, [=](const std::string& text) {
      require_verb(name);
      handler(text);
    });
  };
  value("cluster", "NAME", "init: spread the tables over this cluster",
        [&command](const std::string& text) { require_plain_name(command.setup.cluster = text); });
  value("keep", "DAYS", "init: how long samples are kept (at first: 30d)",
        [&command](const std::string& text) { command.setup.keep_days = parse_days(text); });
  value("session-dir", "DIR", "push: where the samples are; pull: where they go",
        [&command](const std::string& text) { command.session_dir = text; });
  value("host", "NAME", "push: whose samples they are (default: as recorded)",
        [&command](const std::string& text) { require_host(command.origin.host = text); });
  value("label", "KEY=VALUE", "push: a label for the samples; may be repeated",
        [&command](const std::string& text) { add_label(command.origin, text); });
  options.flag({"follow"}, "push: go on sending what is recorded, until stopped", [=, &command] {
    require_verb("follow");
    command.follow = true;
  });
  value("interval", "SECONDS", "push --follow: how often to send (default: 60)",
        [&command](const std::string& text) { command.interval_s = parse_seconds(text); });
  value("image-path", "DIRS", "push: more places to look for binaries and modules",
        [&command](const std::string& text) {
          for (std::string& path : split(text)) command.image_paths.push_back(std::move(path));
        });
  value("bucket", "LENGTH", "pull: add time up by 1m, 10m, 1h or 1d (default: by the size)",
        [&command](const std::string& text) { command.bucket_s = parse_bucket(text); });
}

// The other words are for opreport's or opdiff's own parser.
Arguments take_connection_options(Arguments& words) {
  Arguments taken;
  const Arguments all = std::exchange(words, {});
  for (auto word = all.begin(); word != all.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    const bool is_ours = std::ranges::count(kConnectionOptions, name) != 0;
    (is_ours ? taken : words).push_back(*word);
    if (is_ours && name == *word && word + 1 != all.end()) taken.push_back(*++word);
  }
  return taken;
}

// Before any parser, which would take it for --password-file or repeat it in a message.
void refuse_passwords(const Arguments& arguments) {
  for (const std::string& word : arguments) {
    if (word.starts_with("--pas") && !word.starts_with("--password-file")) {
      fail(
          "a password cannot be given on the command line, where others could see it; use "
          "OPFLEET_PASSWORD or --password-file");
    }
  }
}

}  // namespace

std::string bucket_name(uint32_t bucket_s) {
  if (bucket_s == kDayS) return "1d";
  return bucket_s >= 3600 ? fmt::format("{}h", bucket_s / 3600)
                          : fmt::format("{}m", bucket_s / kMinuteS);
}

std::optional<Command> parse_fleet_command(const Arguments& arguments) {
  refuse_passwords(arguments);
  Command command{.connection = {.url = from_environment("OPFLEET_SERVER"),
                                 .user = from_environment("OPFLEET_USER"),
                                 .password = from_environment("OPFLEET_PASSWORD")}};
  Options options({"opfleet", "init|push|pull|report|diff|list|expire [profile specification]",
                   kFleetSummary, kFleetExamples});
  declare_connection_options(options, command);
  declare_verb_options(options, command);

  Arguments rest = arguments;
  Arguments own = take_connection_options(rest);
  if (!rest.empty() && fleet_verbs().contains(rest.front())) {
    command.verb = rest.front();
    rest.erase(rest.begin());
  }
  const bool passes_on = command.verb == "report" || command.verb == "diff";
  if (!passes_on) own.insert(own.end(), rest.begin(), rest.end());
  const std::optional<Arguments> operands = options.parse(own);
  if (!operands) return std::nullopt;
  if (command.verb.empty()) {
    fail(
        "begin with one of init, push, pull, report, diff, list, expire; opfleet --help has "
        "examples");
  }
  if (command.interval_s && !command.follow) fail("--interval needs --follow");
  command.operands = passes_on ? rest : *operands;
  return command;
}

}  // namespace op::fleet
