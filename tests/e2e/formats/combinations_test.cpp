// Every metric with every view, format, selection and tool. Each pair either works, and then names
// the right function, has the right unit and agrees with all the others, or is refused with a
// reason.
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <regex.h>

#include <pugixml.hpp>

#include "libop/base/text.h"
#include "libpp/output/changes/diff_formats.h"
#include "libpp/output/formats.h"
#include "tests/e2e/calls/counted_run.h"
#include "tests/e2e/formats/invented_session.h"
#include "tests/support/pythons.h"

namespace op::test::combinations {
namespace {

// What sets a metric, or its session, apart.
using Traits = unsigned;
constexpr Traits kSampled = 1 << 0;  // shown as a number of samples
constexpr Traits kFlat = 1 << 1;     // without callers
constexpr Traits kScript = 1 << 2;
constexpr Traits kWall = 1 << 3;
constexpr Traits kHeap = 1 << 4;
constexpr Traits kBytes = 1 << 5;
constexpr Traits kLevel = 1 << 6;
constexpr Traits kOnRequest = 1 << 7;
constexpr Traits kCalls = 1 << 8;
constexpr Traits kLines = 1 << 9;

struct Subject {
  std::string event;
  Traits traits = 0;
  std::string unit;          // for people
  std::string stored;        // the unit of its weight, for programs
  double slack = 0;          // the share by which it may miss what the workload says
  std::string title = unit;  // of its column
};

// The ways in which a use may print amounts.
enum Notation {
  kText,     // samples if it is kSampled, else its weight; times in ms
  kData,     // the same, but times in ns
  kRounded,  // the same, with a unit after each number: 2.9 MiB, 301 ms
  kWeight,
  kCost,  // weight; times in ms
  kSamples,
};

// Patterns are POSIX's, and each must match the output. All the numbers that match <self> must add
// up to the function's own amount, <total> to that with its callees, <whole> to the profile's, and
// <rest> to what the other functions have. Combinations::expand has the other words in angle
// brackets.
struct Outcome {
  int status = 0;
  Notation notation = kText;
  Words patterns;
};

Outcome shows(Notation notation, Words patterns) {
  return {0, notation, std::move(patterns)};
}

Outcome refused(const std::string& reason) {
  return {1, kText, {reason}};
}

// In a command, $E selects the metric. $F is its function, in $IMAGE, run by $APP with pid $PID.
// `whole` is an archive of the session.
struct Use {
  std::string command;
  Outcome usual;
  std::vector<std::pair<Traits, Outcome>> exceptions;  // the first with any of its traits holds
};

const Outcome kListing =
    shows(kText, {"^<title> +% .*symbol name$", "^<self> .* <fn>$", "^<whole> +[0-9]"});
const Outcome kOneRow = shows(kText, {"^<title> +% ", "^<whole> +100.000 "});
const Outcome kCsvListing = shows(kWeight, {"^<event>,.*,<fn>,0x[^,]*,,,[0-9]+,<self>,",
                                            "^<event>,.*,0x[^,]*,,,[0-9]+,<whole>,"});
const Outcome kStacks = shows(kData, {";<fn>(;.*)? <total>$", "^<app>;.* <whole>$"});
const Outcome kNoCallers = shows(kText, {"^warning: .* no calls to show.*(operf -g|event:CALLS)"});
const std::string kOptop = "optop --batch --rows=1000 --session-dir=oprofile_data";
const std::string kItsTable = R"( | sed -n "/] ${E#event:},/,/^\[/p")";
const std::string kChange = "Whole program: [0-9.]+ -(>|&gt;) <whole> <cost unit>, ";

const std::vector<Use> kViews = {
    {"opreport -t 0 $E",
     shows(kText, {"^ *<title>\\| +%\\|$", "^ *<whole> 100.000 <app>$"}),
     {{kWall, shows(kText, {" total ms ", "^<app> \\(main\\) +1 +<whole> ", "^ *<self> .* <fn>$"})},
      {kHeap, shows(kRounded, {"\\(event:<event>\\):$", "^ +<self> .*% +<fn> "})}}},
    {"opreport -% $E", shows(kText, {"^ *<title>\\| +%\\|$", "^ *<whole> 100.000 <app>$"})},
    {"opreport -l $E",
     kListing,
     {{kWall | kHeap, shows(kText, {"^Measured <event> .* in <unit>, ", "^<title> +% ",
                                    "^<self> .* <fn>$", "^<whole> +[0-9]"})}}},
    {"opreport -lwa $E",
     shows(kText, {"^vma +<title> +cum. <title> ", "^[0-9a-f]+ <self> .* <fn>$"})},
    {"opreport -lr --sort=symbol $E", kListing},
    {"opreport -lg $E", shows(kText, {"^<self> .* every_cost.(c|py):[0-9]+ .*<fn>$"})},
    {"opreport -l --inclusive $E",
     shows(kText, {"^<title> +% +total ", "^<self> .* <fn>$", "^[^ ]+ +[^ ]+ +<total> .* <fn>$"})},
    {"opreport -l --inline --own-lines $E",
     shows(kText, {"^<title> +% ", " <fn>$", "^<whole> +[0-9]"})},
    {"opreport -d $E",
     shows(kText, {"^vma +<title> ", "^[0-9a-f]+ <self> .* <fn>$", "^  [0-9a-f]+ <whole> "})},
    {"opreport -c $E", shows(kText, {"^<title> +% ", "^<whole> +[0-9]", "^[0-9].* <fn>$"})},
    {"opreport --tree $E",
     shows(kText, {"^total <unit> ", "^<total> .* <fn>$", "^[0-9.]+ +[^ ]+ +<whole> "}),
     {{kFlat, shows(kText, {"^No whole call stacks were recorded", "^<total> .* <fn>$"})},
      {kSampled, shows(kText, {"^total +total %", "^<total> .* <fn>$"})}}},
    {"opreport --tree=callers -i $F $E", shows(kText, {"^<total> +100.000 .* <fn>$"})},
    {"opreport --locks $E",
     refused("record one with operf --wall"),
     {{kWall, shows(kText, {"^No thread waited for a mutex"})}}},
    {"opreport --stats $E",
     shows(kWeight, {"^Event: <event>:.*(\n  [^w].*)*\n  weight: <whole> <stored>$"})},
    {"opreport -l $E { archive:whole } { }",
     shows(kText, {"^<title> +% +diff % ", "^<self> +[0-9.]+ +0 .*<fn>$"})},
    {"opreport --by=process $E", shows(kText, {"^<title> +% +pid ", "^<whole> +100.000 +<pid> "})},
    {"opreport --by=thread -l $E", shows(kText, {"^    <title> +% ", "^    <self> .* <fn>$"})},
    {"opreport --by=application,run,event $E", kOneRow},
    {"opreport --by=cpu,binary $E", shows(kText, {"^<title> +% ", "^<whole> +[0-9]"})},
    {"opreport --by=time $E", shows(kText, {"^<title> +% ", "^<whole> +[0-9]"})},
    {"opreport --by=state $E",
     refused("\"state\" is not one of .*thread"),
     {{kWall, shows(kText, {"^<whole> .* (running|runnable|blocked) *$"})}}},
};

const std::vector<Use> kFormats = {
    {"opreport --format=text -l",
     shows(kText, {"^(Counted|Measured) <event> ", " <fn>$"}),
     {{kOnRequest, shows(kText, {"^Measured UNFREED_BYTES ", " <fn>$"})}}},
    {"opreport --format=xml -l $E",
     shows(kData, {"^<event> in <stored>$", "^<self> <fn>$", "^<whole> "}),
     {{kSampled, shows(kData, {"^<event> in $", "^<self> <fn>$", "^<whole> "})}}},
    {"opreport --format=xml --tree $E", refused("--tree .* incompatible with --xml")},
    {"opreport --format=folded $E", kStacks},
    {"opreport --format=folded --locks $E", refused("--locks is a text report.*select wait:lock")},
    {"opreport --format=html $E",
     shows(kWeight, {"^<event> in <page unit>$", "^<self> <fn>$", "^<whole> "}),
     {{kLevel,
       shows(kWeight, {"^<event> in <page unit>$", "^<self> <fn>$"})}}},  // of every reading
    {"opreport --format=flamegraph $E",
     shows(kText, {"<event>, <whole> <unit>", "title><fn> \\(<total> <unit>, "})},
    {"opreport --format=dot $E", shows(kData, {"<event>, [0-9.]+ <unit>\".* <data unit>=<whole>]",
                                               "label=\"<fn>.* total_<data unit>=<total>]"})},
    {"opreport --format=pprof $E -o out.pprof && $PPROF -top -nodefraction=0 -unit=$UNIT out.pprof",
     shows(kWeight,
           {"% of <whole><pprof unit> total$", "% +<total><pprof unit> +[0-9.]+% +<fn>$"})},
    {"opreport --format=callgrind $E",
     shows(kData, {"^events: <event>_<stored>$", "^summary: <whole>$", "fn=[^ ]+ <fn>$"}),
     {{kSampled, shows(kData, {"^events:.* <event>$", "^summary:.* <whole>$", "fn=[^ ]+ <fn>$"})}}},
    {"opreport --format=massif $E",
     shows(kData, {"^warning: .* will show <data unit> of <event> as bytes", "^mem_heap_B=<whole>$",
                   ": <fn> "}),
     {{kLevel, shows(kData, {"^mem_heap_B=<whole>\n.*\n.*\nheap_tree=peak", ": <fn> "})},
      {kBytes, shows(kData, {"^mem_heap_B=<whole>$", "^ n[0-9]+: <total> [^ ]+ <fn> "})}}},
    {"opreport --format=lcov $E",
     shows(kSamples, {"^SF:.*/every_cost.(c|py)$", "^FNDA:<self>,<fn>$"}),
     {{kCalls, shows(kData, {"^FNDA:<self>,<fn>$", "^FNDA:0,never$"})},
      {kLines, shows(kData, {"^DA:[0-9]+,<whole>$", "^DA:[0-9]+,0$"})}}},
    {"opreport --format=json $E",
     shows(kWeight, {"\"name\":\"<event>\",.*\"unit\":\"<stored>\",\"weight\":<whole>",
                     "^\\{\"application\".*\"weight\":<whole>"})},
    {"opreport --format=json -c $E",
     shows(kWeight, {"\"callee\":\"<fn>\".*\"weight\":<total>"}),
     {{kFlat, kNoCallers}}},
    {"opreport --format=json --tree $E", refused("use --callgraph, or --format=folded")},
    {"opreport --format=csv -l $E", kCsvListing},
    {"opreport --format=csv -d $E", kCsvListing},
    {"opreport --format=csv --by=process $E",
     shows(kWeight, {"^<event>,<stored>,[0-9]+,<whole>,100.0*,<pid>,"})},
};

const std::vector<Use> kSelections = {
    {"opreport -l $E time:0s..", kListing},
    {"opreport -l $E time:1h..",
     refused("\"time:1h..\" selects no samples; the session runs from")},
    {"opreport -l $E tgid:$PID run:1 session:current", kListing},
    {"opreport -l $E tgid:1", refused("\"tgid:1\" selects no samples; the session holds <pid>")},
    {"opreport -l $E tid:$PID", kListing, {{kLines, refused("not record the tid of LINES")}}},
    {"opreport -l $E cpu:0-4095",
     shows(kText, {"^<title> +% ", "^<self> .* <fn>$"}),
     {{kWall | kHeap | kLines, refused("not record.* cpu")}}},
    {"opreport -l $E \"command:*every_cost*\"", kListing},
    {"opreport -l $E image:$APP", kListing},
    {"opreport -l $E \"lib-image:every_cost*\"",
     shows(kText, {"^<self> .* <fn>$"}),
     {{kWall, shows(kText, {" burn$"})}}},  // the wait is in the C library
    {"opreport -l $E image:other", refused("\"image:other\" selects no samples; .* holds <app>")},
    {"opreport -l $E state:running,runnable,blocked",
     refused("\"state:[a-z,]*\" .*operf --wall"),
     {{kWall, kListing}}},
    {"opreport -l $E allocator:malloc,mmap",
     refused("\"allocator:[a-z,]*\" .*operf --heap"),
     {{kHeap, kListing}}},
    {"opreport -l $E -i $F", shows(kText, {"^<self> +100.000 .*<fn>$", "^<self> +[0-9]"})},
    {"opreport -l $E -e $F", shows(kText, {"^<rest> +[0-9]"})},
    {"opreport -l $E -i other", shows(kText, {"^warning: --include-symbols .* leave no samples"})},
    {"opreport -l $E -t 5", shows(kText, {"^<self> .* <fn>$"})},
    {"opreport -l $E --merge=all", kListing},
    {"opreport -l $E --separate=tgid,run", kListing},
    {"opreport --format=csv -l $E --separate=tid,cpu", kCsvListing},
    {"opreport --format=folded $E --separate=cpu", kStacks},
    {"opreport --format=folded $E -i $F", shows(kData, {"^<app>;.* <total>$"})},
};

const std::vector<Use> kTools = {
    {"opdiff --all $E whole current",
     shows(kCost, {"^<event> in <cost unit> per run", kChange, "^ *<self> .* <fn>$"})},
    {"opdiff --tree --all $E whole current", shows(kCost, {kChange, " <fn>$"})},
    {"opdiff --lines=$F --all $E whole current", shows(kCost, {kChange, " every_cost.(c|py):"})},
    {"opdiff --per=second $E whole current",
     shows(kCost, {"^<event> in [a-z]+ per second"}),
     {{kLevel, refused("is a level.*use --per=run")}}},
    {"opdiff --format=text --fail-above=1% -i $F $E whole current", shows(kCost, {kChange})},
    {"opdiff --format=markdown -i $F $E whole current", shows(kCost, {kChange, " <fn> \\|$"})},
    {"opdiff --format=json $E whole current",
     shows(kCost, {"\"after\":<self>,.*\"symbol\":\"<fn>\".*\"unit\":\"<diff unit>\""})},
    {"opdiff --format=csv $E whole current",
     shows(kCost, {"^<fn>,[^,]*,<diff unit>,<self>,", "^[^,]*,[^,]*,<diff unit>,<whole>,"})},
    {"opdiff --format=folded $E whole current", shows(kCost, {";<fn>(;.*)? ([0-9.]+) \\2$"})},
    {"opdiff --format=flamegraph $E whole current",
     shows(kCost, {"title><fn>\nTotal: [0-9.]+ -&gt; <total> <cost unit>, "})},
    {"opdiff --format=html $E whole current",
     shows(kWeight, {"^<event> in <page unit>$", "^<self> <fn>$", "^<whole> "}),
     {{kWall, shows(kWeight, {"^<event> in <page unit>$", " .blocked: sleep.$", "^<whole> "})}}},

    {kOptop + kItsTable,
     shows(kRounded, {"<event>, all .*: <whole>", "^ +self +(total +)?<optop title> ",
                      "% +<self>  [^ ]+ +<fn>$"}),
     {{kLevel, shows(kRounded, {"<event>, latest: [0-9.]+ kB$"})},
      {kWall, shows(kRounded, {"<event>, all .*: <whole>$", "% .* <fn>$"})}}},
    {kOptop + " --by=process" + kItsTable,
     shows(kRounded, {"^100.0% +<whole>  <pid> "}),
     {{kLevel, shows(kRounded, {"^100.0% .* <pid> "})}}},

    {"opannotate -s $E",
     shows(kText, {"^ \\* Measured <event> ", "/\\* <fn> total: +<self> "}),
     {{kSampled, shows(kText, {"^ \\* Counted <event> ", "/\\* <fn> total: +<self> "})}}},
    {"opannotate -s --inclusive -i $F $E", shows(kText, {"/\\* <fn> total: +<total> "})},
    {"opannotate -a -i $F $E",
     shows(kText, {"/\\* <fn> total: +<self> ", "^ *<self> +[0-9.]+ +: +[0-9a-f]+:"}),
     {{kScript, refused("is interpreted; .*--source")}}},

    {"opgprof $IMAGE $E && gprof -bp $IMAGE",
     shows(kText,
           {"^Each sample counts as [0-9.e-]+ <unit>", "^ *[0-9.]+ +[0-9.]+ +<self> .* <fn>$"}),
     {{kScript, refused("is interpreted.*use opreport")},
      {kCalls, shows(kText, {"^( +[0-9.]+){3} +<self> .* <fn>$"})},
      {kLines, refused("LINES.*opannotate")}}},

    {"opreport -l $E archive:whole", kListing},
    {"oparchive -o part $E && opreport --format=folded $E archive:part", kStacks},
};

// Its matches in `text`, each as the text of one group.
Words find_all(const std::string& pattern, const std::string& text, size_t group) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NEWLINE) != 0)
    fail("bad pattern {}", pattern);
  Words found;
  std::vector<regmatch_t> match(group + 1);
  for (size_t at = 0; at < text.size();) {
    if (regexec(&compiled, &text[at], match.size(), match.data(), 0) != 0) break;
    found.push_back(text.substr(at + match[group].rm_so, match[group].rm_eo - match[group].rm_so));
    at = std::min(text.find('\n', at + match[0].rm_eo), text.size()) + 1;
  }
  regfree(&compiled);
  return found;
}

struct Sum {
  double value = 0;
  double rounding = 1e-6;  // one in the last place of each number that may be rounded

  void add(const std::string& number) {
    static const std::map<std::string, double> sizes = {
        {"kB", 1e3}, {"MB", 1e6}, {"KiB", 1 << 10}, {"MiB", 1 << 20},
        {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    const Words words = split(number, ' ');
    const double size = sizes.contains(words.back()) ? sizes.at(words.back()) : 1;
    const size_t point = words[0].find('.');
    const size_t decimals = point == std::string::npos ? 0 : words[0].size() - point - 1;
    value += std::stod(number) * size;
    if (decimals != 0 || size != 1) rounding += size / std::pow(10, decimals);
  }
};

// "EVENT in UNIT", and then "AMOUNT FUNCTION" for each count.
std::string lines_of_page(const std::string& html) {
  const nlohmann::json page = page_data(html);
  const nlohmann::json& counts = page["counts"];
  std::string lines = fmt::format("{} in {}\n", page["events"][0].value("name", ""),
                                  page["events"][0].value("unit", ""));
  for (size_t i = 0; i < counts["weight"].size(); ++i) {
    if (counts["side"][i] != 0) continue;
    const size_t stack = counts[counts.contains("charged") ? "charged" : "stack"][i];
    const size_t function = page["places"]["fn"][page["stacks"]["place"][stack].get<size_t>()];
    lines += fmt::format("{} {}\n", counts["weight"][i].dump(),
                         page["functions"]["name"][function].get<std::string>());
  }
  return lines;
}

// The same for each symbol.
std::string lines_of_xml(const std::string& xml) {
  pugi::xml_document document;
  document.load_string(xml.c_str());
  const pugi::xml_node event = document.select_node("//eventsetup").node();
  const pugi::xml_node names = document.select_node("//symboltable").node();
  std::string lines = fmt::format("{} in {}\n", event.attribute("eventname").value(),
                                  event.attribute("unit").value());
  for (const pugi::xpath_node& symbol : document.select_nodes("//symbol")) {
    const char* id = symbol.node().attribute("idref").value();
    lines += fmt::format("{} {}\n", trim(symbol.node().child_value("count")),
                         names.find_child_by_attribute("id", id).attribute("name").value());
  }
  return lines;
}

// A line for each row and one for the rest, with their keys in alphabetical order.
std::string lines_of_json(const std::string& json) {
  nlohmann::json report = nlohmann::json::parse(json);
  std::string lines;
  for (const nlohmann::json& row : report["rows"]) lines += row.dump() + '\n';
  report.erase("rows");
  return lines + report.dump() + '\n';
}

std::string as_lines(const std::string& out) {
  if (out.starts_with("{")) return lines_of_json(out);
  if (out.find("<profile ") != out.npos) return lines_of_xml(out);
  return out.find("id=\"profile\"") != out.npos ? lines_of_page(out) : out;
}

class Combinations : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_SAMPLING();
    for (const char* client : {"go", "gprof"}) SKIP_UNLESS_INSTALLED(client);
  }

  // Its C library is a copy that leads to no debug file, since reading one would take most of the
  // time.
  std::string program() const {
    run_ok({"objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink",
            std::string(trim(run_ok({"gcc", "-print-file-name=libc.so.6"}))), dir_ / "libc.so.6"});
    return compile("every_cost.c", dir_ / "every_cost", {"-g", "-Wl,-rpath,$ORIGIN"});
  }

  // `arguments` are operf's.
  void record(Words arguments) {
    arguments.insert(arguments.begin(), tool("operf"));
    truths_ = split(run_ok(arguments, {.directory = dir_.path()}), '\n');
    run_ok({tool("oparchive"), "-o", "whole"}, {.directory = dir_.path()});
    pprof_ = std::string(trim(run_ok({"go", "tool", "-n", "pprof"}, {.environment = {home()}})));
  }

  void try_every_use(const Subject& subject) {
    subject_ = subject;
    ASSERT_NO_FATAL_FAILURE(measure());
    for (const auto* uses : {&kViews, &kFormats, &kSelections, &kTools}) {
      for (const Use& use : *uses) try_use(use);
    }
  }

  void expect_same_from_archive(const std::string& command) const {
    const std::string truth = shell(command + " | sort").out;
    EXPECT_NE(truth, "");
    EXPECT_EQ(shell(command + " archive:whole | sort").out, truth);
  }

  Result shell(const std::string& command) const {
    const bool is_time = subject_.stored == "nanoseconds";
    return run({"bash", "-o", "pipefail", "-c", command},
               {.directory = dir_.path(),
                .environment = {fmt::format("PATH={}:{}", tool(""), std::getenv("PATH")), home(),
                                "E=event:" + subject_.event, "F=" + function_, "APP=" + app_,
                                "IMAGE=" + image_, "PID=" + truths_[0], "PPROF=" + pprof_,
                                is_time       ? "UNIT=ns"
                                : has(kBytes) ? "UNIT=B"
                                              : "UNIT=minimum"}});
  }

 private:
  struct Amounts {
    double samples = 0;
    double weight = 0;
  };

  std::string home() const { return "HOME=" + dir_.path().string(); }
  bool has(Traits traits) const { return (subject_.traits & traits) != 0; }

  // The figures that every use must give are those of one report, and that is held to the truth.
  void measure() {
    const auto truth = std::ranges::find_if(
        truths_, [&](const std::string& line) { return line.starts_with(subject_.event + ' '); });
    ASSERT_NE(truth, truths_.end());
    function_ = split(*truth, ' ')[1];
    const double spent = std::stod(split(*truth, ' ')[2]);

    const Result result = shell("opreport --format=json -l --inclusive $E");
    ASSERT_EQ(result.status, 0) << result;
    const nlohmann::json report = nlohmann::json::parse(result.out);
    const auto row = std::ranges::find_if(
        report["rows"], [&](const nlohmann::json& each) { return each["symbol"] == function_; });
    ASSERT_NE(row, report["rows"].end()) << result;
    app_ = base_name(row->value("application", ""));
    image_ = base_name(row->value("image", ""));
    const nlohmann::json& event = report["profile"]["events"][0];
    const Amounts self{row->at("samples"), row->at("weight")};
    const Amounts whole{event["samples"], event["weight"]};
    figures_ = {{"<self>", self},
                {"<total>", {row->at("total_samples"), row->at("total_weight")}},
                {"<whole>", whole},
                {"<rest>", {whole.samples - self.samples, whole.weight - self.weight}}};
    ASSERT_NEAR(figures_["<total>"].weight, spent, spent * subject_.slack) << subject_.event;
  }

  double in_notation(Amounts amounts, Notation notation) const {
    const bool follows_metric = notation == kText || notation == kData || notation == kRounded;
    if (notation == kSamples || (follows_metric && has(kSampled))) return amounts.samples;
    const bool is_in_ms =
        subject_.stored == "nanoseconds" && (notation == kText || notation == kCost);
    return amounts.weight / (is_in_ms ? 1e6 : 1);
  }

  std::string expand(const std::string& pattern) const {
    const std::string& stored = subject_.stored;
    const std::string& unit = subject_.unit;
    const bool is_time = stored == "nanoseconds";
    const std::string counted = has(kSampled) ? "events" : unit;
    return absl::StrReplaceAll(pattern, {{"<event>", subject_.event},
                                         {"<fn>", function_},
                                         {"<app>", app_},
                                         {"<pid>", truths_[0]},
                                         {"<unit>", unit},
                                         {"<title>", subject_.title},
                                         {"<stored>", stored},
                                         {"<data unit>", has(kSampled) ? unit : stored},
                                         {"<cost unit>", is_time ? "ms" : counted},
                                         {"<diff unit>", is_time       ? "ms"
                                                         : has(kCalls) ? unit
                                                                       : stored},
                                         {"<page unit>", stored != "events" ? stored
                                                         : has(kSampled)    ? "page faults"
                                                                            : unit},
                                         {"<pprof unit>", is_time       ? "ns"
                                                          : has(kBytes) ? "B"
                                                                        : ""},
                                         {"<optop title>", has(kBytes) ? "size" : unit}});
  }

  void check_pattern(std::string pattern, Notation notation, const std::string& text) const {
    for (const auto& [name, amounts] : figures_) {
      const size_t at = pattern.find(name);
      if (at == pattern.npos) continue;
      const std::string before = absl::StrReplaceAll(pattern.substr(0, at), {{"\\(", ""}});
      const size_t group = std::ranges::count(before, '(') + 1;
      pattern.replace(
          at, name.size(),
          notation == kRounded ? "([0-9.]+( [kKM]?i?B| [mu]?s\\b)?)" : "([0-9][0-9.]*)");
      Sum sum;
      for (const std::string& number : find_all(pattern, text, group)) sum.add(number);
      EXPECT_NEAR(sum.value, in_notation(amounts, notation), sum.rounding)
          << name << " in " << pattern;
      return;
    }
    EXPECT_FALSE(find_all(pattern, text, 0).empty()) << pattern;
  }

  void try_use(const Use& use) const {
    const auto exception =
        std::ranges::find_if(use.exceptions, [&](const auto& each) { return has(each.first); });
    const Outcome& outcome = exception == use.exceptions.end() ? use.usual : exception->second;
    const Result result = shell(use.command);
    const std::string text = as_lines(result.out) + result.err;
    SCOPED_TRACE(fmt::format("{} with {}, which printed:\n{:.3000}\n{}", subject_.event,
                             use.command, as_lines(result.out), result.err));
    ASSERT_EQ(result.status, outcome.status);
    EXPECT_THAT(result.err, Not(HasSubstr("no effect")));
    if (outcome.status != 0) {
      EXPECT_EQ(result.out, "");
    }
    for (const std::string& pattern : outcome.patterns) {
      check_pattern(expand(pattern), outcome.notation, text);
    }
  }

  TempDir dir_;
  Words truths_;  // the workload's output
  std::string pprof_;
  Subject subject_;
  std::string function_;
  std::string app_;
  std::string image_;
  std::map<std::string, Amounts> figures_;
};

TEST_F(Combinations, CpuTime) {
  record({program()});
  try_every_use({"CPU_CLOCK", kSampled | kFlat, "samples", "nanoseconds", 0.3});
}

TEST_F(Combinations, CpuTimeWithStacks) {
  record({"-g", program()});
  try_every_use({"CPU_CLOCK", kSampled, "samples", "nanoseconds", 0.3});
}

TEST_F(Combinations, PageFaults) {
  record({"-g", "--stack-size=1024", "-e", "PAGE_FAULTS:7", program()});
  try_every_use({"PAGE_FAULTS", kSampled, "samples", "events", 0.01});
}

TEST_F(Combinations, WallClock) {
  record({"-e", "WALL_CLOCK,PAGE_FAULTS:100", program()});
  try_every_use({"WALL_CLOCK", kWall, "ms", "nanoseconds", 0.3});
  EXPECT_THAT(shell("opreport --locks event:PAGE_FAULTS").err, HasSubstr("needs WALL_CLOCK"));
}

TEST_F(Combinations, Heap) {
  record({"--heap=1", program()});
  try_every_use({"ALLOCATED_BYTES", kHeap | kBytes, "bytes", "bytes", 0, "allocated"});
  try_every_use({"ALLOCATIONS", kHeap, "blocks", "events"});
  try_every_use({"PEAK_BYTES", kHeap | kBytes | kLevel, "bytes", "bytes", 0, "peak"});
  try_every_use({"UNFREED_BYTES", kHeap | kBytes, "bytes", "bytes", 0, "unfreed"});
  try_every_use({"UNFREED_BLOCKS", kHeap | kOnRequest, "blocks", "events"});

  // With a second run, there are more bytes than gprof's bins should hold one by one.
  record({"--append", "--heap=1", "./every_cost"});
  EXPECT_THAT(shell("opgprof event:ALLOCATED_BYTES && gprof -bp every_cost").out,
              testing::ContainsRegex("counts as 1 1e1 bytes.* 1200000.00 [^\n]* churn\n"));
  expect_same_from_archive("opreport --format=massif");
}

TEST_F(Combinations, Calls) {
  SKIP_UNLESS(breakpoints_of_cpu() >= 4, processor, "it takes four hardware breakpoints");
  record({"--calls=every_cost:tick,every_cost:never", program()});
  try_every_use({"CALLS", kCalls, "calls", "events"});
}

TEST_F(Combinations, Lines) {
  SKIP_UNLESS_ROOT();
  SKIP_UNLESS(kernel_links_uprobes(), kernel, "it takes Linux 6.6 with uprobes");
  record({"--count-lines=every_cost:tick,every_cost:never", program()});
  try_every_use({"LINES", kLines | kFlat, "runs", "events"});
}

// On a busy machine, many samples lack their Python frames.
TEST_F(Combinations, Python) {
  SKIP_UNLESS_INSTALLED(kSystemPython);
  record({"-g", kSystemPython, "-S", source_path("tests/workloads/python/every_cost.py")});
  try_every_use({"CPU_CLOCK", kSampled | kScript, "samples", "nanoseconds", 0.6});
  expect_same_from_archive("opreport -l --show-interpreter");
}

TEST_F(Combinations, AMistakeGetsTheSameWordsFromEveryTool) {
  record({program()});
  const Words all = {"opreport -l", "opannotate -s", "opdiff current current", "oparchive -o part",
                     "opgprof"};
  const std::vector<std::tuple<std::string, std::string, Words>> mistakes = {
      {"event:PAGE_FAULTS", "selects no samples; the session holds CPU_CLOCK", all},
      {"evnt:CPU_CLOCK", "did you mean event:CPU_CLOCK?", all},
      {"time:1h..", "selects no samples; the session runs from", all},
      {"time:soon", "time:soon", all},
      {"wait:lock", "operf --wall", all},
      {"--root=nowhere", "--root: nowhere is not a directory", all},
      {"--threshold=101", "is not a percentage from 0 to 100", {all[0], all[1], all[4]}},
      {"--demangle=long", "is not one of none, normal, smart, short", {all[0], all[1], kOptop}},
      {"--separate=colour", "--separate: \"colour\" is not one of", {all[0], all[1]}},
      {"--format=png", "unknown format \"png\"; there are text, ", {all[0], all[2]}}};
  for (const auto& [word, reason, commands] : mistakes) {
    for (const std::string& command : commands) {
      const Result result = shell(command + ' ' + word);
      EXPECT_EQ(result.status, 1) << command << ' ' << word;
      EXPECT_THAT(result.err, HasSubstr(reason)) << command << ' ' << word;
    }
  }
}

TEST(CombinationTable, HasEveryFormat) {
  const auto expect_in = [](const std::vector<Use>& uses, const char* name,
                            std::string_view format) {
    EXPECT_THAT(uses, testing::Contains(testing::Field(
                          &Use::command,
                          testing::StartsWith(fmt::format("{} --format={} ", name, format)))));
  };
  for (const Format& format : formats()) expect_in(kFormats, "opreport", format.name);
  for (const DiffFormat& format : diff_formats()) expect_in(kTools, "opdiff", format.name);
}

}  // namespace
}  // namespace op::test::combinations
