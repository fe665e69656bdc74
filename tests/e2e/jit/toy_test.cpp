#include <sys/stat.h>

#include <csignal>

#include "libop/base/error.h"
#include "tests/e2e/jit/jit_session.h"

namespace op::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class ToyJit : public JitTest {
 protected:
  // Records a toy that describes "mapped" in a perf map, and lets `meddle` at the map before exit.
  Result record_with_meddling(const std::function<void(const std::string&)>& meddle) {
    Words command = {"sh", "-c", R"(echo $$ > pid; exec "$@")", "sh"};
    for (const std::string& word : toy({"map", "load:0:mapped", "run:0:0.1", "wait"})) {
      command.push_back(word);
    }
    Process recorder(operf({}, command), {.directory = directory_.path()});
    EXPECT_TRUE(recorder.wait_for_output("waiting"));
    const std::string pid(trim(read_file(directory_ / "pid")));
    meddle("/tmp/perf-" + pid + ".map");
    kill(std::stoi(pid), SIGUSR1);
    Result result = recorder.wait();
    take(result);
    return result;
  }
};

TEST_F(ToyJit, JitdumpTellsReplacedCodeApart) {
  record(toy({"dump", "map", "load:0:A", "run:0:0.1", "load:0:B", "run:0:0.3", "half"}));
  EXPECT_THAT(seconds()["A"], about(0.1));
  EXPECT_THAT(seconds()["B"], about(0.3));
  EXPECT_LT(seconds()["anon"], 0.005);
}

TEST_F(ToyJit, WithAMapAloneTheLaterEntryWinsAndTheOverlapIsReported) {
  record(toy({"map", "load:0:A", "run:0:0.1", "load:0:B", "run:0:0.1", "half"}));
  EXPECT_THAT(seconds(), testing::ElementsAre(testing::Pair("B", about(0.2))));
  EXPECT_EQ(counter(session_.info.ledger().incidents, incident::kJitOverlap), 1);
  EXPECT_THAT(report("opreport", {"--stats"}), HasSubstr(incident::kJitOverlap));
}

TEST_F(ToyJit, MovedCodeKeepsItsNameAndItsOldPlaceDoesNot) {
  record(toy({"dump", "load:0:A", "move:1:0", "run:1:0.1", "move:2:1", "run:2:0.1", "run:1:0.1"}));
  EXPECT_THAT(seconds()["A"], about(0.2));
  EXPECT_THAT(seconds()["anon"], about(0.1));
}

TEST_F(ToyJit, AgentNamesCodeInTheImagePidDotJoUntilItIsUnloaded) {
  record(toy({"agent", "load:0:first", "load:1:second <one>", "run:0:0.1", "run:1:0.3", "unload:0",
              "run:0:0.1"}));
  EXPECT_THAT(seconds()["first"], about(0.1));
  EXPECT_THAT(seconds()["second <one>"], about(0.3));
  EXPECT_THAT(seconds()["anon"], about(0.1));
  const std::string image = litter_->pid() + "\\.jo";
  litter_.reset();  // the names are in the session
  EXPECT_THAT(top_row(), ContainsRegex(image + " +second <one>$"));
}

TEST_F(ToyJit, LinesAndBytesReachOpannotate) {
  write_file(directory_ / "toy.src", "enter\nthe loop\nleave\n");
  record(toy({"agent", "load:0:looping", "run:0:0.2"}));
  litter_.reset();
  EXPECT_THAT(report("opannotate", {"-s", "-i", "looping"}),
              ContainsRegex("[0-9]{3} +(9[0-9]\\.[0-9]+|100\\.000) :the loop"));
  EXPECT_THAT(report("opannotate", {"-a", "-i", "looping"}),
              ContainsRegex("[0-9]+\\.[0-9]+ :.*(dec|jne|subs|b\\.ne)"));
}

TEST_F(ToyJit, StacksPassThroughJitFramesIntoNativeCode) {
  record(toy({"agent", "load:0:compiled", "run:0:0.1", "call:0:0.1"}), {"-g"});
  const std::string stacks = report("opreport", {"--format=folded"});
  EXPECT_THAT(stacks, ContainsRegex("main;enter_jit;compiled [0-9]{3}"));
  EXPECT_THAT(stacks, ContainsRegex("main;enter_jit;compiled;native_helper [0-9]{3}"));
}

TEST_F(ToyJit, AttachingFindsADumpThatWasMappedEarlier) {
  Words command = {"sh", "-c", R"(exec "$@" > pid)", "sh"};
  for (const std::string& word : toy({"dump", "load:0:early", "wait", "run:0:0.2"})) {
    command.push_back(word);
  }
  Process runtime(command, {.directory = directory_.path()});
  ASSERT_TRUE(eventually(
      [&] { return try_read_file(directory_ / "pid").value_or("").ends_with("waiting\n"); }));
  Process recorder(operf({"--pid", std::to_string(runtime.pid())}, {}),
                   {.directory = directory_.path()});
  ASSERT_TRUE(recorder.wait_for_output("to stop profiling"));
  runtime.signal(SIGUSR1);
  runtime.wait();
  take(recorder.wait());
  EXPECT_THAT(seconds()["early"], about(0.2));
}

TEST_F(ToyJit, FilesInsideAContainerAreFoundAfterItHasGone) {
  const Words container = {"unshare", "-Urmpf", "--mount-proc"};
  SKIP_UNLESS(run({"unshare", "-Urmpf", "--mount-proc", "true"}).status == 0, namespaces,
              "namespaces are not allowed here");
  toy({});
  Words command = container;
  command.insert(command.end(),
                 {"sh", "-c",
                  "mount --no-mtab -t tmpfs none /tmp && LD_LIBRARY_PATH=. exec ./toy_jit "
                  "map buffer load:0:inside run:0:0.4 >&2"});
  record(command);
  EXPECT_THAT(seconds()["inside"], about(0.4));
}

TEST_F(ToyJit, AMapThatIsNotARegularFileIsRefused) {
  const Result result = record_with_meddling([](const std::string& map) {
    unlink(map.c_str());
    mkfifo(map.c_str(), 0644);
  });
  EXPECT_THAT(result.err, HasSubstr("is not a regular file"));
  EXPECT_THAT(seconds()["anon"], about(0.1));
}

TEST_F(ToyJit, AMapThatIsALinkIsRefused) {
  const Result result = record_with_meddling([&](const std::string& map) {
    std::filesystem::copy_file(map, directory_ / "elsewhere");
    unlink(map.c_str());
    std::filesystem::create_symlink(directory_ / "elsewhere", map);
  });
  EXPECT_THAT(result.err, HasSubstr("is not a regular file"));
  EXPECT_EQ(seconds().count("mapped"), 0);
}

TEST_F(ToyJit, AnotherUsersMapIsRefused) {
  SKIP_UNLESS_ROOT();
  const Result result = record_with_meddling(
      [](const std::string& map) { ASSERT_EQ(chown(map.c_str(), 65534, 65534), 0); });
  EXPECT_THAT(result.err, HasSubstr("not known to belong to the process's user"));
  EXPECT_EQ(seconds().count("mapped"), 0);
}

TEST_F(ToyJit, AHugeMapIsRefused) {
  const Result result = record_with_meddling(
      [](const std::string& map) { std::filesystem::resize_file(map, uint64_t{2} << 30); });
  EXPECT_THAT(result.err, HasSubstr("over the limit of 1024 MiB"));
  EXPECT_EQ(seconds().count("mapped"), 0);
}

TEST_F(ToyJit, AMapOlderThanTheProcessBelongsToAnEarlierOne) {
  record_with_meddling([](const std::string& map) {
    std::filesystem::last_write_time(map,
                                     std::filesystem::last_write_time(map) - std::chrono::hours(1));
  });
  EXPECT_EQ(seconds().count("mapped"), 0);
}

TEST(Opagent, BehavesAsItsHeaderSaysAndWritesWholeRecords) {
  const TempDir directory;
  const std::string output = run_ok({compile_with_agent("agent_calls", directory.path())});
  const JitLitter parent(output);
  const JitLitter child(output.substr(output.find('\n') + 1));
  EXPECT_EQ(std::filesystem::status(parent.agent_dump()).permissions(),
            std::filesystem::perms(0600));
  EXPECT_THAT(read_file(child.agent_dump()), HasSubstr("in_child"));

  const std::string dump = read_file(parent.agent_dump());
  EXPECT_THAT(dump, Not(HasSubstr("in_child")));
  ASSERT_TRUE(dump.starts_with("DTiJ"));
  int threaded = 0;
  size_t position = 40;
  while (position < dump.size()) {
    uint32_t size = 0;
    dump.copy(reinterpret_cast<char*>(&size), sizeof size, position + 4);
    ASSERT_GE(size, 16);
    threaded += dump.substr(position, size).ends_with(std::string_view("threaded\0code", 13));
    position += size;
  }
  EXPECT_EQ(position, dump.size());
  EXPECT_EQ(threaded, 2000);
}

TEST(Opagent, HasTheNameAndTheSymbolVersionThatOldProgramsAskFor) {
  SKIP_UNLESS_INSTALLED("objdump");
  const std::string text = run_ok({"objdump", "-pT", build_path("lib/oprofile/libopagent.so")});
  EXPECT_THAT(text, ContainsRegex("SONAME +libopagent.so.1\n"));
  EXPECT_THAT(text, ContainsRegex("OPAGENT_1.0 +op_write_native_code\n"));
  EXPECT_THAT(text, Not(HasSubstr("DumpWriter")));
}

TEST(Opagent, ServesSeveralUsersAndFollowsNoLinkOfTheirs) {
  SKIP_UNLESS_ROOT();
  SKIP_UNLESS(run({"unshare", "-m", "true"}).status == 0, namespaces, "no mount namespaces here");
  const TempDir directory;
  compile_with_agent("toy_jit", directory.path());
  write_file(directory / "victim", "untouched");
  const std::string output = run_ok({"unshare", "-m", "sh", "-ec", R"(
      mount --no-mtab -t tmpfs none /tmp; export LD_LIBRARY_PATH=.; umask 077
      ./toy_jit agent
      other=$(setpriv --reuid=65534 ./toy_jit agent); test -s /tmp/.oprofile/jitdump/$other.dump
      sh -c 'ln -s /proc/self/cwd/victim /tmp/.oprofile/jitdump/$$.dump; exec ./toy_jit agent'
      chmod 700 /tmp/.oprofile
      other=$(setpriv --reuid=65534 ./toy_jit agent); test -s /tmp/jit-$other.dump
      cat victim)"},
                                    {.directory = directory.path()});
  EXPECT_THAT(output, testing::EndsWith("\nuntouched"));
}

}  // namespace
}  // namespace op::test
