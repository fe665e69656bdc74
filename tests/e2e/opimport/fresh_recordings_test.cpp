#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <map>

#include "libop/base/byte_reader.h"
#include "libop/base/error.h"
#include "libop/base/text.h"
#include "tests/e2e/opimport/imports.h"

namespace op::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using SymbolCounts = std::map<std::string, uint64_t>;

// Recordings that this machine's perf makes of tests/workloads/split.c.
class FreshRecordings : public ImportTest {
 protected:
  void SetUp() override {
    SKIP_UNLESS_INSTALLED("perf");
    SKIP_UNLESS_SAMPLING();
    program_ = compile("split.c", dir_ / "split", {"-g", "-fno-omit-frame-pointer"});
  }

  // False if perf cannot do that here.
  bool record(const Words& flags, const std::string& event = "cpu-clock:u") {
    Words command = {"perf", "record", "--no-bpf-event", "-q", "-e", event, "-F", "2000"};
    command.insert(command.end(), flags.begin(), flags.end());
    command.insert(command.end(), {"--", "sh", "-c", "exec \"$0\" 0.2 >/dev/null", program_});
    const Result result = run(command, here());
    if (!result.out.empty()) write_file(dir_ / "perf.data", result.out);
    refusal_ = "perf cannot record that here: " + result.err;
    return result.status == 0;
  }

  SymbolCounts counts_by_perf(const std::string& image) const {
    SymbolCounts counts;
    const std::string script =
        run_ok({"perf", "script", "-G", "--no-inline", "-F", "ip,sym,dso"}, here());
    for (const std::string& line : split(script, '\n')) {
      const Words words = split(line, ' ');
      if (words.size() == 3 && words[2] == "(" + image + ")") ++counts[words[1]];
    }
    return counts;
  }

  SymbolCounts our_counts(const std::string& image) const {
    SymbolCounts counts;
    for (const std::string& row :
         split(run_tool("opreport", {"-ln", "lib-image:" + image}).out, '\n')) {
      const Words words = split(row, ' ');
      counts[words.back()] += parse_number(words.front()).value();
    }
    return counts;
  }

  void expect_counts_as_perf() const {
    const Result result = run_tool("opimport", {});
    ASSERT_EQ(result.status, 0) << result;
    EXPECT_EQ(result.err, "");
    SymbolCounts expected = counts_by_perf(program_);
    SymbolCounts found = our_counts(program_);
    // The two name PLT stubs by different rules.
    for (SymbolCounts* counts : {&expected, &found}) {
      std::erase_if(*counts,
                    [](const auto& row) { return row.first != "heavy" && row.first != "light"; });
    }
    EXPECT_GT(expected["heavy"], 50U);
    EXPECT_EQ(found, expected);
  }

  // The samples taken in `function` whose stack has main as its caller.
  uint64_t called_from_main(const std::string& function) const {
    uint64_t samples = 0;
    for (const std::string& line : split(run_tool("opreport", {"--format=folded"}).out, '\n')) {
      const size_t blank = line.rfind(' ');
      if (line.substr(0, blank).ends_with(";main;" + function))
        samples += *parse_number(line.substr(blank + 1));
    }
    return samples;
  }

  // Not so on Btrfs, or on the overlays of older kernels.
  bool mappings_show_the_device_that_stat_does() const {
    std::filesystem::copy_file("/bin/cat", dir_ / "cat");
    struct stat status {};
    stat((dir_ / "cat").c_str(), &status);
    const std::string file = fmt::format(" {:02x}:{:02x} {} ", major(status.st_dev),
                                         minor(status.st_dev), status.st_ino);
    return run_ok({dir_ / "cat", "/proc/self/maps"}).find(file) != std::string::npos;
  }

  std::string program_;
  std::string refusal_;
};

TEST_F(FreshRecordings, FlatCountsEqualPerfScript) {
  for (const Words& flags :
       {Words{}, {"-z"}, {"-o", "-"}, {"-z", "-o", "-"}, {"-N", "-B"}, {"-d", "-W", "-R"}}) {
    SCOPED_TRACE(testing::PrintToString(flags));
    SKIP_UNLESS(record(flags), toolchain, refusal_);
    expect_counts_as_perf();
  }
}

// With -D, the flag for build IDs is on an event other than the first.
TEST_F(FreshRecordings, BuildIdsInTheMappingsOfARunningProcessGiveItsNames) {
  for (const Words& flags : {Words{"-D", "10"}, {}}) {
    SCOPED_TRACE(testing::PrintToString(flags));
    const Process workload({program_, "100"});
    const std::string pid = std::to_string(workload.pid());
    ASSERT_TRUE(eventually([&] {
      return read_file("/proc/" + pid + "/maps").find("libc") != std::string::npos &&
             std::filesystem::read_symlink("/proc/" + pid + "/exe") == program_;
    }));
    Words command = {"perf", "record", "--no-bpf-event", "-q", "--buildid-mmap", "-p",
                     pid,    "-e",     "cpu-clock:u"};
    command.insert(command.end(), flags.begin(), flags.end());
    // Until the workload has had a third of a second, however busy the machine.
    command.insert(command.end(), {"--", "sh", "-c", R"(ticks() { cut -d' ' -f14 /proc/$0/stat; }
        end=$(($(ticks) + 33)); while [ $(ticks) -lt $end ]; do sleep 0.05; done)",
                                   pid});
    const Result result = run(command, here());
    SKIP_UNLESS(result.status == 0, toolchain, "perf cannot record that here: " + result.err);
    ASSERT_EQ(run_tool("opimport", {}).status, 0);
    const uint64_t expected = counts_by_perf(program_)["heavy"];
    EXPECT_GT(expected, 50U);
    EXPECT_EQ(our_counts(program_)["heavy"], expected);
  }
}

TEST_F(FreshRecordings, StacksReachMain) {
  for (const Words& flags : {Words{"-g"}, {"--call-graph=dwarf"}, {"--call-graph=dwarf", "-z"}}) {
    SCOPED_TRACE(testing::PrintToString(flags));
    SKIP_UNLESS(record(flags), toolchain, refusal_);
    expect_counts_as_perf();
    EXPECT_GE(called_from_main("heavy") + 2, counts_by_perf(program_)["heavy"]);
  }
}

TEST_F(FreshRecordings, DeferredCallChainsReachMain) {
  const std::string recorder = compile("record_deferred.c", dir_ / "recorder");
  const Result result = run({recorder, "perf.data", program_, "0.2"}, here());
  SKIP_UNLESS(result.status != 77, kernel, "it cannot defer call chains");
  ASSERT_EQ(result.status, 0) << result;
  ASSERT_EQ(run_tool("opimport", {}).status, 0);
  SymbolCounts counts = our_counts(program_);
  EXPECT_GT(counts["heavy"], 50U);
  // A sample may fall before a function has set up its frame.
  EXPECT_GE(called_from_main("heavy") + 2, counts["heavy"]);
  EXPECT_GE(called_from_main("light") + 2, counts["light"]);

  const std::string file = read_file(dir_ / "perf.data");
  uint64_t samples = 0;
  for (ByteReader reader(std::string_view(file).substr(16)); reader.remaining() > 0;) {
    const auto header = reader.read<perf_event_header>();
    samples += header.type == PERF_RECORD_SAMPLE ? 1 : 0;
    reader.skip(header.size - sizeof(header));
  }
  EXPECT_EQ(imported().info.ledger().received, samples);
}

TEST_F(FreshRecordings, WeightsAreThePeriodsThatPerfAddsUp) {
  SKIP_UNLESS(record({}, "page-faults:u"), toolchain, refusal_);
  uint64_t expected = 0;
  for (const std::string& line : split(run_ok({"perf", "script", "-F", "period"}, here()), '\n')) {
    expected += parse_number(trim(line)).value();
  }
  ASSERT_EQ(run_tool("opimport", {}).status, 0);
  uint64_t weight = 0;
  for (const Count& count : imported().profile.counts) weight += count.weight;
  EXPECT_EQ(weight, expected);
  EXPECT_THAT(run_tool("opreport", {}).out, HasSubstr("percentages follow weight"));
}

TEST_F(FreshRecordings, TheRunningKernelLendsItsNames) {
  SKIP_UNLESS_ROOT();
  program_ = dir_ / "zeros";
  write_file(program_, "#!/bin/sh\nexec dd if=/dev/zero of=/dev/null bs=1k count=200k\n", 0755);
  for (const Words& flags : {Words{}, {"-N", "-B"}}) {
    SKIP_UNLESS(record(flags, "cpu-clock"), toolchain, refusal_);
    const SymbolCounts expected = counts_by_perf("[kernel.kallsyms]");
    SKIP_UNLESS(expected.size() >= 3, kernel, "perf names no kernel functions here");
    ASSERT_EQ(run_tool("opimport", {}).status, 0);
    // Each picks its own name where a function has several, so compare the counts alone.
    const SymbolCounts found = our_counts("/proc/kallsyms");
    std::vector<uint64_t> theirs;
    for (const auto& [name, samples] : expected) theirs.push_back(samples);
    std::vector<uint64_t> ours;
    for (const auto& [name, samples] : found) ours.push_back(samples);
    EXPECT_THAT(ours, testing::UnorderedElementsAreArray(theirs));
    size_t same_names = 0;
    for (const auto& [name, samples] : found) same_names += expected.count(name);
    EXPECT_GT(same_names * 2, found.size());
  }
}

TEST_F(FreshRecordings, AnotherBuildAtThePathIsNeverUsed) {
  for (const Words& flags : {Words{"-N"}, {"-N", "-B"}}) {
    SCOPED_TRACE(testing::PrintToString(flags));
    compile("split.c", program_);
    SKIP_UNLESS(record(flags), toolchain, refusal_);
    std::filesystem::create_directories(dir_ / "kept");
    std::filesystem::copy(program_, dir_ / "kept",
                          std::filesystem::copy_options::overwrite_existing);
    compile("split.c", program_, {"-Dheavy=decoy", "-O1"});

    ASSERT_EQ(run_tool("opimport", {}).status, 0);
    const std::string report = run_tool("opreport", {"-l"}).out;
    EXPECT_THAT(report, testing::AllOf(HasSubstr("(no symbols)"), Not(HasSubstr("decoy"))));
    EXPECT_THAT(run_tool("opreport", {"-l", "-p", "kept"}).out, HasSubstr("heavy"));
    ASSERT_EQ(run_tool("opimport", {"-p", "kept"}).status, 0);
    EXPECT_THAT(run_tool("opreport", {"-l"}).out, HasSubstr("heavy"));
  }
}

TEST_F(FreshRecordings, ABuildThatArrivesDuringTheRecordingNamesOnlyItsOwnSamples) {
  SKIP_UNLESS(mappings_show_the_device_that_stat_does(), kernel, "files have two devices here");
  compile("named_spin.c", dir_ / "first", {"-DNAME=first_build"});
  compile("named_spin.c", dir_ / "second", {"-DNAME=second_build"});
  const std::string rebuilt = dir_ / "rebuilt";
  const auto import_run = [&](const std::string& ending) {
    program_ = dir_ / "script";
    write_file(program_,
               "#!/bin/sh\ncp first new; mv new rebuilt; ./rebuilt 0.2\n"
               "cp second new; mv new rebuilt\n" +
                   ending,
               0755);
    return record({});
  };
  SKIP_UNLESS(import_run(""), toolchain, refusal_);
  ASSERT_EQ(run_tool("opimport", {}).status, 0);
  EXPECT_THAT(our_counts(rebuilt), testing::ElementsAre(testing::Key(Not("second_build"))));

  // Both ran, and the path has moved on, so only the recording shows that there were two.
  ASSERT_TRUE(import_run("./rebuilt 0.05"));
  ASSERT_EQ(run_tool("opimport", {}).status, 0);
  EXPECT_THAT(our_counts(rebuilt)["second_build"],
              testing::AllOf(testing::Gt(20), testing::Lt(250)));
  std::filesystem::remove(rebuilt);
  ASSERT_EQ(run_tool("opimport", {}).status, 0);
  EXPECT_LT(our_counts(rebuilt)["second_build"], 250);
}

TEST_F(FreshRecordings, RootHoldsTheBinariesOfAnotherMachine) {
  SKIP_UNLESS(record({"-N", "--call-graph=dwarf"}), toolchain, refusal_);
  std::filesystem::create_directories(dir_ / "other" + dir_.path().native());
  std::filesystem::rename(program_, dir_ / "other" + program_);
  EXPECT_THAT(run_tool("opimport", {}).err, HasSubstr("not here: " + program_));
  ASSERT_EQ(run_tool("opimport", {"--root=other"}).err, "");
  EXPECT_GT(called_from_main("heavy"), 50U);
}

TEST_F(FreshRecordings, PerfsCacheSuppliesADeletedBinary) {
  SKIP_UNLESS(record({"--call-graph=dwarf"}), toolchain, refusal_);
  std::filesystem::remove(program_);
  ASSERT_EQ(run_tool("opimport", {}).status, 0);
  std::filesystem::remove_all(dir_ / ".debug");
  EXPECT_GT(called_from_main("heavy"), 50U);
}

}  // namespace
}  // namespace op::test
