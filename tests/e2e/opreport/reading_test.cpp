#include "libop/base/text.h"
#include "tests/e2e/annotate/terminal.h"
#include "tests/e2e/opreport/made_session.h"

namespace op::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Reading = MadeSession;

constexpr char kFind[] =
    "_ZNK2ns4TreeIiE4findIlEEvT_";  // void ns::Tree<int>::find<long>(long) const

const std::vector<MadeSamples> kService = {
    {.stack = {"main", "parse"}, .samples = 30, .thread = "main"},
    {.stack = {"main", "k:read"}, .samples = 10, .cpu = 1, .second = 1, .thread = "main"},
    {.stack = {"loop", kFind}, .samples = 14, .tid = 11, .second = 1, .thread = "worker-1"},
    {.stack = {"loop"}, .samples = 1, .tid = 11, .thread = "unnamed"},
    {.stack = {"loop", "loop"},
     .samples = 45,
     .application = "/bin/db",
     .pid = 20,
     .tid = 21,
     .cpu = 1,
     .second = 2,
     .thread = "worker-\x1b[2J"}};

TEST_F(Reading, ByRanksRowsWithNames) {
  recording_.separation.insert(dimension::kCpu);  // makes no columns here
  record(kService);
  EXPECT_THAT(rows({"--by=process"}), ElementsAre("55 55.0000 10 demo", "45 45.0000 20 db"));
  EXPECT_THAT(rows({"--by=Thread"}),
              ElementsAre("45 45.0000 21 worker-\\x1b[2J 20 db", "40 40.0000 10 main 10 demo",
                          "15 15.0000 11 worker-1 10 demo"));
  EXPECT_THAT(rows({"--by=cpu", "-r"}), ElementsAre("45 45.0000 0", "55 55.0000 1"));
  EXPECT_THAT(rows({"--by=application,kernel", "-t", "20"}),
              ElementsAre("45 45.0000 db user", "45 45.0000 demo user"));
  EXPECT_THAT(rows({"--by=binary", "-f", "tgid:10"}),
              ElementsAre("45 81.8182 /bin/demo", "10 18.1818 /proc/kallsyms"));
  EXPECT_THAT(rows({"--by=time"}),
              ElementsAre("31 31.0000 2024-05-01 03:00:00", "24 24.0000 2024-05-01 03:00:01",
                          "45 45.0000 2024-05-01 03:00:02"));
  EXPECT_THAT(rows({"--by=run"}), ElementsAre("100 100.000 1 ./demo"));
  EXPECT_THAT(rows({"--by=pid", "--separate=cpu"}),
              ElementsAre("45 100.000 10 18.1818 10 demo", "0 0 45 81.8182 20 db"));
  EXPECT_THAT(rows({"--by=pid", "-i", "loop"}),
              ElementsAre("45 97.8261 20 db", "1 2.1739 10 demo"));
  EXPECT_THAT(refusal({"--by=host"}), HasSubstr("process, thread"));
  EXPECT_THAT(refusal({"--by=cpu", "--tree"}), HasSubstr("incompatible"));
  EXPECT_THAT(try_report({"--by=cpu", "--format=folded"}).err, HasSubstr("--by has no effect"));
}

TEST_F(Reading, ByListsTheTopFunctionsOfEachRow) {
  record(kService);
  EXPECT_THAT(
      rows({"--by=process", "-l", "-t", "20"}),
      ElementsAre("55 55.0000 10 demo", "30 54.5455 demo parse", "14 25.4545 demo ns::Tree::find",
                  "45 45.0000 20 db", "45 100.000 db loop"));
  EXPECT_THAT(rows({"--by=process", "--inclusive", "-%", "db"}),
              ElementsAre("45 100.000 20 db", "45 100.000 45 100.000 db loop"));
  EXPECT_EQ(report({"--by=thread", "-l", "--format=csv", "thread:worker-1"}),
            "event,unit,samples,weight,percent,image,symbol,tid,thread,pid,command\n"
            "CPU_CLOCK,events,14,14000,100.0000,/bin/demo,"
            "void ns::Tree<int>::find<long>(long) const,11,worker-1,10,/bin/demo\n");

  std::vector<MadeSamples> many;
  for (uint64_t i = 1; i <= 8; ++i) many.push_back({{"f" + std::to_string(i)}, 10 * i});
  record(many);
  EXPECT_EQ(rows({"--by=cpu", "-l"}).back(), "60 16.6667 (3 more functions)");
  EXPECT_EQ(rows({"--by=cpu", "-l", "-t", "0"}).size(), 9U);
}

TEST_F(Reading, ByTakesDeclaredDimensions) {
  recording_.declared = {{.tag = "rack", .title = "rack"}};
  record({{.stack = {"f"}, .samples = 20, .labels = {{"rack", "a"}}},
          {.stack = {"f"}, .samples = 70, .pid = 11, .labels = {{"rack", "b"}}},
          {.stack = {"f"}, .samples = 10}});
  EXPECT_THAT(rows({"--by=rack"}), ElementsAre("70 70.0000 b", "20 20.0000 a", "10 10.0000 -"));
}

TEST_F(Reading, ThreadsAndCommandsAreSelectedByName) {
  record(kService);
  EXPECT_THAT(rows({"--by=app", "thread:worker-*"}),
              ElementsAre("45 76.2712 db", "14 23.7288 demo"));
  EXPECT_THAT(rows({"--by=app", "command:d?"}), ElementsAre("45 100.000 db"));
  EXPECT_THAT(refusal({"thread:mian"}), HasSubstr("did you mean main?"));
  EXPECT_THAT(refusal({"command:x"}), HasSubstr("the session holds demo, db"));
}

TEST_F(Reading, CommandLinesTellProcessesApart) {
  const auto compile = [](const std::string& file) {
    return "/usr/lib/gcc/cc1 -quiet -I /usr/local/include -imultiarch x86_64-linux-gnu /src/" +
           file + " -mtune=generic -O2 -fasynchronous-unwind-tables";
  };
  recording_.run.command_lines = {{1, compile("a.c")}, {2, compile("b.c")}, {3, "db: worker 7"}};
  const std::string cc1 = "/usr/lib/gcc/cc1";
  record({{.stack = {"f"}, .samples = 50, .application = cc1, .pid = 1},
          {.stack = {"f"}, .samples = 30, .application = cc1, .pid = 2},
          {.stack = {"f"}, .samples = 5, .application = "/bin/make", .pid = 2},  // before its exec
          {.stack = {"f"}, .samples = 15, .application = "/bin/postgres", .pid = 3}});
  EXPECT_THAT(rows({"--by=process"}),
              ElementsAre("50 50.0000 1 cc1 ... a.c ...", "30 30.0000 2 cc1 ... b.c ...",
                          "15 15.0000 3 db: worker 7", "5 5.0000 2 make"));
  EXPECT_THAT(rows({"--by=process", "-f", "command:cc1 *b.c*"}),
              ElementsAre("30 100.000 2 " + compile("b.c")));
  EXPECT_THAT(rows({"--by=process", "--no-command-lines", "tgid:3"}),
              ElementsAre("15 100.000 3 postgres"));
}

TEST_F(Reading, NamesAreShortOnlyWherePeopleReadThem) {
  record({{{kFind}, 100}});
  const auto is_short = AllOf(HasSubstr("ns::Tree::find"), Not(HasSubstr("(long)")));
  for (const char* view : {"-l", "--tree", "--format=folded"}) {
    EXPECT_THAT(report({view}), HasSubstr("find<long>(long) const"));
    EXPECT_THAT(report({view, "--demangle=short", "-i", "ns::Tree::find"}), is_short);
  }
  EXPECT_THAT(report({"--format=flamegraph"}), HasSubstr("ns::Tree::find"));
  const auto on_terminal = [&](const Words& arguments) {
    Terminal terminal;
    run_ok(command(arguments), {.before_exec = terminal.as(STDOUT_FILENO)});
    return terminal.text();
  };
  EXPECT_THAT(on_terminal({"--tree"}), is_short);
  EXPECT_THAT(on_terminal({"--tree", "-Dnormal"}), HasSubstr("(long)"));
  EXPECT_THAT(on_terminal({"-l"}), HasSubstr("(long)"));
}

TEST_F(Reading, RecursionCollapses) {
  record({{{"main", "fib", "fib", "fib"}, 50},
          {{"main", "even", "odd", "even", "odd"}, 20},
          {{"main", "even", "odd", "even", "leaf"}, 10},
          {{"main", "fib", "fib", "leaf"}, 20}});
  EXPECT_EQ(report({"--format=folded", "--collapse-recursion"}),
            "demo;main;even;leaf 10\ndemo;main;even;odd 20\ndemo;main;fib 50\n"
            "demo;main;fib;leaf 20\n");
  EXPECT_THAT(rows({"--tree", "--collapse-recursion", "-i", "odd"}),
              ElementsAre("30 100.000 20 66.6667 demo odd", "10 33.3333 0 0 demo even",
                          "10 33.3333 10 33.3333 demo leaf"));
}

TEST_F(Reading, SamplesOutsideTheImageFilterAreNotLost) {
  ledger_.lost = {{loss::kFiltered, 5000}};
  record({{{"f"}, 100}});
  EXPECT_THAT(report({"--stats"}),
              HasSubstr("samples lost: 0\n  samples outside the image filter: 5000\n"));
  EXPECT_THAT(report({"--format=json"}), HasSubstr("\"lost_samples\": 0,"));
  record({});
  EXPECT_THAT(refusal({}), AllOf(HasSubstr("--image"), Not(HasSubstr("lost"))));
}

TEST_F(Reading, SamplesThatTheSizeLimitRemovedAreNotLost) {
  ledger_.lost = {{loss::kExpired, 5000}};
  record({{{"f"}, 100}});
  EXPECT_THAT(report({"--format=json"}), HasSubstr("\"lost_samples\": 0,"));
}

TEST_F(Reading, APictureThatHoldsTextGetsANotice) {
  record({{{"f"}, 100}});
  EXPECT_THAT(try_report({"-o", "x.PNG"}).err, HasSubstr("x.PNG holds text"));
  EXPECT_THAT(try_report({"--format=flamegraph", "-o", "x.pdf"}).err, HasSubstr("flamegraph"));
  EXPECT_EQ(try_report({"-o", "x.out"}).err, "");
}

}  // namespace
}  // namespace op::test
