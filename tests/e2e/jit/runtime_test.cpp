#include "tests/e2e/jit/jit_session.h"

namespace op::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class Node : public JitTest {
 protected:
  void SetUp() override {
    SKIP_UNLESS_SAMPLING();
    SKIP_UNLESS_INSTALLED("node");
  }
  void record_node(const std::string& flag, const Words& operf_flags = {}) {
    record({"node", flag, "--no-turbo-inlining", source_path("tests/workloads/hot.js")},
           operf_flags);
  }
};

TEST_F(Node, PerfMapNamesTheHotFunction) {
  record_node("--perf-basic-prof");
  EXPECT_THAT(top_row(), AllOf(HasSubstr(litter_->pid() + ".jo"), HasSubstr("hotFunction")));
}

TEST_F(Node, JitdumpNamesTheHotFunctionAndItsLine) {
  record_node("--perf-prof");
  EXPECT_THAT(top_row(), AllOf(HasSubstr(litter_->pid() + ".jo"), HasSubstr("hotFunction")));
  EXPECT_LT(seconds()["anon"], 0.02);
  EXPECT_THAT(report("opannotate", {"-s", "-i", "*hotFunction*"}),
              ContainsRegex("(9[0-9]\\.[0-9]+|100\\.000) : +for \\(let i = 0"));
}

TEST_F(Node, StacksReachFromJavaScriptToMain) {
  record_node("--perf-basic-prof", {"-g"});
  EXPECT_THAT(report("opreport", {"--format=folded"}),
              ContainsRegex("node::Start[^\n]*hotFunction[^;\n]* [0-9]{3}"));
}

TEST_F(Node, NeedsNoFlagsAndLeavesNoFiles) {
  const Result result = record(
      {"env", "A=1", "node", "--no-turbo-inlining", source_path("tests/workloads/hot.js")}, {"-g"});
  EXPECT_THAT(result.err, HasSubstr("Added to NODE_OPTIONS: --perf-basic-prof"));
  EXPECT_THAT(report("opreport", {"--format=folded"}),
              ContainsRegex("node::Start[^\n]*hotFunction[^;\n]* [0-9]{3}"));
  EXPECT_EQ(run_ok({"ls", directory_.path()}), "oprofile_data\n");
  EXPECT_FALSE(std::filesystem::exists(litter_->perf_map()));
}

TEST_F(Node, StacksPassThroughBuiltInFunctions) {
  record({"node", "-e",
          "console.log(process.pid); function parser() { for (let i = 0; i < 1e6; i++) "
          "JSON.parse('[1,2,3]'); } parser()"},
         {"-g"});
  const Ledger ledger = session_.info.ledger();
  EXPECT_LT(counter(ledger.cut_stacks, cut::kNoUnwindInfo) * 20, ledger.received);
  EXPECT_THAT(report("opreport", {"--format=folded"}),
              ContainsRegex("node::Start[^\n]*parser[^\n]*JsonParser"));
}

TEST_F(Node, OnlyACommandThatStartsItIsChanged) {
  const auto options_seen = [&](const Words& flags, Words command) {
    command.insert(command.end(), {"-p", "process.env.NODE_OPTIONS"});
    return run_ok(operf(flags, command),
                  {.directory = directory_.path(), .environment = {"NODE_OPTIONS=--no-warnings"}});
  };
  EXPECT_EQ(options_seen({"--no-jit-flags"}, {"node"}), "--no-warnings\n");
  EXPECT_THAT(options_seen({}, {"env", "NODE_OPTIONS=--title=--profile", "node"}),
              ContainsRegex("^--perf-basic-prof .* --title=--profile"));
  const Words script = {"sh", "-c", "exec node \"$@\"", "sh"};
  EXPECT_EQ(options_seen({}, script), "--no-warnings\n");
  EXPECT_THAT(options_seen({"--jit-flags"}, script),
              ContainsRegex("^--perf-basic-prof .* --no-warnings"));
  EXPECT_EQ(run_ok(operf({}, {"env", "echo", "java"}), {.directory = directory_.path()}), "java\n");
}

using Llvm = JitTest;

TEST_F(Llvm, JitdumpGivesTheLineOfTheLoop) {
  SKIP_UNLESS_INSTALLED("clang");
  SKIP_UNLESS_INSTALLED("lli");
  compile("interpreted.c", directory_ / "program.bc", {"-O0", "-g", "-c", "-emit-llvm"}, "clang");
  record(
      {"env", "JITDUMPDIR=" + directory_.path().string(), "lli", "--jit-kind=mcjit", "program.bc"});
  EXPECT_THAT(report("opannotate", {"-s", "-i", "hot_function"}),
              ContainsRegex("(9[0-9]\\.[0-9]+|100\\.000) : +for \\(int turn = 0"));
}

class Java : public JitTest {
 protected:
  void SetUp() override {
    SKIP_UNLESS_SAMPLING();
    SKIP_UNLESS_INSTALLED("javac");
    run_ok({"javac", "-J-XX:TieredStopAtLevel=1", "-d", directory_.path(),
            source_path("tests/workloads/Hot.java")});
  }
  void record_java(Words flags, const Words& operf_flags = {}) {
    flags.insert(flags.begin(), {"java", "-Xbatch", "-XX:-Inline", "-XX:-UsePerfData"});
    flags.push_back("Hot");
    record(flags, operf_flags);
  }
  // Records a virtual machine that was started with `flags`, and checks that it came to no harm.
  Result record_running(Words flags, Words operf_flags) {
    flags.insert(flags.begin(), {"java", "-Xbatch", "-XX:-Inline", "-XX:+UseSerialGC"});
    flags.insert(flags.end(), {"Hot", "until-stopped"});
    Process java(flags, {.directory = directory_.path()});
    EXPECT_TRUE(java.wait_for_output("warm"));
    const std::string pid = std::to_string(java.pid());
    const JitLitter litter(pid);
    operf_flags.push_back("--pid=" + pid);
    Result result;
    for (int again = 0; again < 2; ++again) {
      result = run(operf(operf_flags, {}), {.directory = directory_.path()});
      EXPECT_EQ(result.status, 0) << result;
    }
    write_file(directory_ / "stop", "");
    const Result own = java.wait();
    std::filesystem::remove(directory_ / "stop");
    EXPECT_EQ(own.status, 0) << own;
    EXPECT_EQ(own.out, pid + "\nwarm\n");
    return result;
  }
};

TEST_F(Java, AMethodIsOneRowWhateverTiersCompiledIt) {
  const Path agent = build_path("lib/oprofile/libjvmti_oprofile.so");
  SKIP_UNLESS(exists(agent), program, "the build found no JDK");
  record_java({"-agentpath:" + agent.string(), "-XX:Tier4BackEdgeThreshold=20000000"});
  const std::string name = "int Hot.hotMethod(int, long[])";
  std::ptrdiff_t compilations = 0;
  for (const Image& image : session_.profile.images) {
    compilations += std::ranges::count(image.symbols, name, &SavedSymbol::name);
  }
  ASSERT_GT(compilations, 1);
  const auto times_in = [](const std::string& text, const std::string& part) {
    return std::ranges::count_if(
        split(text, '\n'), [&](const std::string& line) { return line.find(part) != line.npos; });
  };
  EXPECT_EQ(times_in(report("opreport", {"-l"}), name), 1);
  const std::string listing = report("opannotate", {"-a", "-i", "*hotMethod*"});
  EXPECT_EQ(times_in(listing, name + " total:"), 1);
  EXPECT_GE(times_in(listing, "<" + name + ">:"), compilations);
}

TEST_F(Java, NeedsNoFlagsForNamesLinesAndStacks) {
  const Path agent = build_path("lib/oprofile/libjvmti_oprofile.so");
  SKIP_UNLESS(exists(agent), toolchain, "the build found no JDK");
  record_java({}, {"-g"});
  EXPECT_FALSE(std::filesystem::exists(litter_->agent_dump()));
  EXPECT_THAT(top_row(),
              ContainsRegex(litter_->pid() + R"(\.jo +int Hot\.hotMethod\(int, long\[\]\))"));
  EXPECT_THAT(report("opannotate",
                     {"-s", "-i", "*hotMethod*", "--search-dirs", source_path("tests/workloads")}),
              ContainsRegex("(9[0-9]\\.[0-9]+|100\\.000) : +for \\(int i = 0; i < turns"));
  EXPECT_THAT(report("opreport", {"--format=folded"}),
              ContainsRegex("JavaMain[^\n]*Interpreter[^\n]*hotMethod[^;\n]* [0-9]{3}"));
}

TEST_F(Java, AttachingNamesTheMethodsOfARunningProcess) {
  // With -Xrs it listens from the start, and SIGQUIT would kill it.
  for (const char* flag : {"-XX:-UsePerfData", "-Xrs", "-XX:-EnableDynamicAgentLoading"}) {
    record_running({flag}, {"--attach-java", "--duration=0.3"});
    EXPECT_THAT(top_row(), HasSubstr("int Hot.hotMethod(int, long[])")) << flag;
  }
}

TEST_F(Java, AProcessWithAttachingDisabledIsLeftAlone) {
  write_file(directory_ / "flags", "-XX:+DisableAttachMechanism");
  for (const Words& flags : {Words{"@flags"}, Words{"@flags", "-XX:-UsePerfData"},
                             Words{"-XX:+DisableAttachMechanism", "-Xrs"}}) {
    EXPECT_THAT(record_running(flags, {"--attach-java", "--duration=0.01"}).err,
                HasSubstr("Cannot attach to Java process"));
  }
}

TEST_F(Java, AProgramThatEmbedsItGetsNoSignal) {
  SKIP_UNLESS_INSTALLED("python3");
  Process host({"python3", "-c", R"(
import ctypes, os, shutil, signal, struct, time
home = os.path.dirname(os.path.realpath(shutil.which("javac")))
java = ctypes.CDLL(home + "/../lib/server/libjvm.so")
machine, thread = ctypes.c_void_p(), ctypes.c_void_p()
arguments = struct.pack("iiPP", 0x10008, 0, 0, 0)
assert java.JNI_CreateJavaVM(ctypes.byref(machine), ctypes.byref(thread), arguments) == 0
signal.signal(signal.SIGQUIT, lambda *_: os._exit(1))
signal.signal(signal.SIGTERM, lambda *_: java.JVM_Halt(0))
print("ready", flush=True)
while True: time.sleep(0.05)
)"});
  ASSERT_TRUE(host.wait_for_output("ready"));
  const Result result =
      run(operf({"--attach-java", "--duration=0.01", "--pid=" + std::to_string(host.pid())}, {}),
          {.directory = directory_.path()});
  EXPECT_THAT(result.err, HasSubstr("embeds Java"));
  host.signal(SIGTERM);
  EXPECT_EQ(host.wait().status, 0);
}

TEST_F(Java, NoticesNameTheFlagsThatFitIt) {
  EXPECT_THAT(record_running({}, {"-g", "--duration=0.3"}).err, HasSubstr("add --attach-java"));
  const Result tree = run({tool("opreport"), "--tree"}, {.directory = directory_.path()});
  EXPECT_THAT(tree.err,
              AllOf(HasSubstr("operf --attach-java"), HasSubstr("-XX:+PreserveFramePointer"),
                    testing::Not(HasSubstr("omit-frame-pointer"))));
}

TEST_F(Java, PerfMapWrittenAtExitNamesTheHotMethod) {
  const Words flags = {"-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"};
  SKIP_UNLESS(run({"java", flags[0], "-XX:-DumpPerfMapAtExit", "-version"}).status == 0, toolchain,
              "perf maps need Java 17");
  record_java(flags);
  EXPECT_THAT(top_row(), HasSubstr("int Hot.hotMethod(int, long[])"));
}

}  // namespace
}  // namespace op::test
