// The ways of running Python, and of reading its profile.
#include <fmt/core.h>

#include "tests/e2e/python/python_session.h"

namespace op::test {
namespace {

constexpr char kLoop[] = "_PyEval_EvalFrameDefault";

class PythonUsage : public PythonSession {
 protected:
  void expect_the_method() const {
    EXPECT_GT(samples_of("Outer.Größe.method"), 50) << report({"-l"});
  }
  Result record_impostor(const char* version, const char* is_free_threaded) {
    const std::string program = compile("python/impostor.c", dir_ / "python-impostor",
                                        {"-rdynamic", fmt::format("-DVERSION={}", version),
                                         fmt::format("-DFREE_THREADED={}", is_free_threaded)});
    const Result result = record_with({"sh", "-c", R"("$0" && "$0")", program}, {});
    EXPECT_GT(samples_of(kLoop), 100) << report({"-l"});
    return result;
  }
};

TEST_F(PythonUsage, AFlagShowsTheInterpreterAndAnotherRecordsOnlyThat) {
  record({"-g"}, {"deep", "0.2", "1"});
  EXPECT_GT(samples_of("spin"), 2 * samples_of(kLoop));
  EXPECT_EQ(samples_of("spin", {"--show-interpreter"}), 0);
  const FoldedStacks stacks = folded({"--show-interpreter"});
  EXPECT_GT(stacks.share(fmt::format("<module>;deep;descend;descend;busy;spin;{}", kLoop), "spin"),
            0.99)
      << stacks;
  EXPECT_GE(share_under(stacks, "Py_RunMain", "spin"), 0.99) << stacks;

  record({"-g", "--no-python"}, {"busy", "0.1"});
  EXPECT_GT(samples_of(kLoop), 0);
  EXPECT_THAT(report({"-l"}).out, Not(HasSubstr("truths.py")));
}

TEST_F(PythonUsage, NamesAndLinesOutliveTheSource) {
  record({}, {"lines", "0.2"});
  std::filesystem::remove(script_);
  EXPECT_THAT(report({"-l", "-g"}).out, ContainsRegex("truths.py:[0-9]+ .*Outer.Größe.method"));
  expect_the_method();
  EXPECT_THAT(report({"-s"}, "opannotate").err, ContainsRegex("no source[^\n]*truths.py"));
}

TEST_F(PythonUsage, ARunningProcessCanBeAttachedTo) {
  Process program({python(), script_, "serves", "100"});
  ASSERT_TRUE(program.wait_for_output("ready"));
  const Result result = run({tool("operf"), "--session-dir", dir_ / session_, "--duration=1",
                             fmt::format("--pid={}", program.pid())});
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_GT(samples_of("Outer.Größe.method"), 2 * samples_of(kLoop)) << report({"-l"});
}

TEST_F(PythonUsage, AVirtualEnvironmentWithACopyOfTheProgram) {
  run_ok({python(), "-m", "venv", "--without-pip", "--copies", dir_ / "env"});
  record_with({dir_ / "env/bin/python"}, {"lines", "0.2"});
  expect_the_method();
}

TEST_F(PythonUsage, AProgramThatLinksLibpython) {
  const std::string library(trim(
      run_ok({python(), "-c", "import sysconfig; print(sysconfig.get_config_var('INSTSONAME'))"})));
  SKIP_UNLESS(run_ok({"gcc", "-print-file-name=" + library}).starts_with('/'), program,
              library + " is not installed");
  record_with(
      {compile("python/embeds.c", dir_ / "embeds", {"-Wl,--no-as-needed", "-l:" + library})},
      {"lines", "0.2"});
  expect_the_method();
}

TEST_F(PythonUsage, AWaitInNamelessCodeIsChargedToTheScriptThatCalledIt) {
  const std::string library =
      compile("python/stripped_client.c", dir_ / "libclient.so", {"-shared", "-fPIC", "-s"});
  write_file(script_,
             "import ctypes, sys\n"
             "def fetch_orders():\n"
             "    ctypes.CDLL(sys.argv[1]).query()\n"
             "fetch_orders()\n");
  record({"--wall"}, {library});
  EXPECT_THAT(report({}).out, ContainsRegex(" sleep +fetch_orders"));
  EXPECT_GE(samples_of("fetch_orders", {"wait:sleep"}), 290);  // milliseconds
  EXPECT_THAT(folded({"wait:sleep"}).report().out, HasSubstr(";query;fn_0x"));
}

TEST_F(PythonUsage, AContainerNumbersItsThreadsItself) {
  SKIP_UNLESS(run({"unshare", "--pid", "--fork", "--mount-proc", "true"}).status == 0, namespaces,
              "a PID namespace cannot be made");
  record_with({"-g", "unshare", "--pid", "--fork", "--mount-proc", python()}, {"workers", "0.1"},
              false);
  const FoldedStacks stacks = folded();
  EXPECT_GT(stacks.samples("in_thread;busy;spin"), 20) << stacks;
  EXPECT_GT(stacks.samples("in_fork;busy;spin"), 20) << stacks;
}

TEST_F(PythonUsage, ASystemWideRecordingReadsNoPythonUnasked) {
  SKIP_UNLESS_SAMPLING_CPUS();
  Process program({python(), script_, "serves", "100"});
  ASSERT_TRUE(program.wait_for_output("ready"));
  run_ok({tool("operf"), "--session-dir", dir_ / session_, "--duration=0.5", "--system-wide"});
  EXPECT_THAT(report({fmt::format("tgid:{}", program.pid())}).out, HasSubstr("python3"));
  EXPECT_EQ(samples_of("Outer.Größe.method"), 0);
}

TEST_F(PythonUsage, OpdiffPairsFunctionsWhoseLinesHaveMoved) {
  record({"-g"}, {"lines", "0.15"});
  const double before_ms = samples_of("Outer.Größe.method");
  write_file(script_, "\n\n\n" + read_file(script_));
  session_ = "after";
  record({"-g"}, {"lines", "0.45"});
  const double after_ms = samples_of("Outer.Größe.method");
  EXPECT_GT(before_ms, 0);
  EXPECT_GT(after_ms, before_ms);
  EXPECT_THAT(run_ok({tool("opdiff"), "--all", "--per=run", dir_ / "data", dir_ / "after"}),
              ContainsRegex(
                  fmt::format("\n *{:.1f} +{:.1f} [^\n]*Outer.Größe.method", before_ms, after_ms)));
}

TEST_F(PythonUsage, ABuildThatIsNotKnownGetsOneNoticeAndNativeFrames) {
  for (const auto& [version, is_free_threaded, cause] :
       {std::tuple("0x036300f0", "0", "it is Python 3.99"),
        std::tuple("0x030e00f0", "1", "it is a free-threaded build")}) {
    const std::string notices = record_impostor(version, is_free_threaded).err;
    EXPECT_THAT(notices, HasSubstr(fmt::format("native frames only: {}", cause)));
    EXPECT_EQ(notices.find("native frames"), notices.rfind("native frames"));
  }
}

TEST_F(PythonUsage, NonsenseInMemoryIsCountedAndGivesNoName) {
  EXPECT_THAT(record_impostor("0x030b00f0", "0").err, HasSubstr("have only native frames"));
  EXPECT_GT(counter(ledger().incidents, incident::kPythonTorn), 100);
  EXPECT_THAT(report({"-l"}).err, HasSubstr("have only native frames"));
}

}  // namespace
}  // namespace op::test
