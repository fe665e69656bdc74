#include <thread>

#include "libop/base/text.h"
#include "libop/session/profile_builder.h"
#include "libop/session/writing/session_writer.h"
#include "tests/e2e/annotate/planted_session.h"
#include "tests/e2e/annotate/terminal.h"
#include "tests/support/file_server.h"

namespace op::test {
namespace {

using testing::HasSubstr;

class Oparchive : public PlantedSession {
 protected:
  // As another machine would: the archive has moved, and nothing that it came from is left.
  std::string report_elsewhere(const std::string& name, Words arguments) {
    if (std::filesystem::exists(archive_)) {
      std::filesystem::rename(archive_, dir_ / "elsewhere");
      std::filesystem::remove_all(dir_ / "bin");
      std::filesystem::remove_all(session_);
    }
    arguments.insert(arguments.begin(), {tool(name), "archive:" + dir_ / "elsewhere"});
    const Result result = run(arguments);
    EXPECT_EQ(result.err, "");
    return result.out;
  }

  // It must print nothing but what the archive reveals.
  void archive(const Words& arguments) const {
    const Result result = run_tool("oparchive", arguments);
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(split(result.err, '\n'),
                testing::ElementsAre(testing::StartsWith("The archive reveals")));
  }

  std::string archive_ = dir_ / "archive";
};

TEST_F(Oparchive, ReportsTheSameWithoutTheBinaryOrItsDebugFiles) {
  build({"-g", "-gsplit-dwarf"});
  plant(with_stacks());
  run_ok({"objcopy", "--only-keep-debug", program_, program_ + ".debug"});
  run_ok({"objcopy", "--strip-all", "--add-gnu-debuglink=" + program_ + ".debug", program_});
  const std::string graph = output_of("opreport", {"-cg", "--inline"});
  const std::string source = without_preamble(output_of("opannotate", {"-s"}));
  EXPECT_THAT(graph, HasSubstr("stir"));

  archive({"-o", archive_});
  EXPECT_TRUE(std::filesystem::exists(archive_ + dir_ / "bin/.debug/annotated.debug"));
  EXPECT_EQ(report_elsewhere("opreport", {"-cg", "--inline"}), graph);
  EXPECT_EQ(without_preamble(report_elsewhere("opannotate", {"-s"})), source);
}

TEST_F(Oparchive, ReportsTheSameWithoutTheDwzFile) {
  SKIP_UNLESS_INSTALLED("dwz");
  build();
  std::filesystem::copy(program_, dir_ / "bin/twin");
  run_ok({"dwz", "-m", dir_ / "bin/common.debug", program_, dir_ / "bin/twin"});
  ASSERT_THAT(run_ok({"readelf", "-SW", program_}), HasSubstr(".gnu_debugaltlink"));
  plant(with_stacks());
  const std::string tree = output_of("opreport", {"--tree", "-g", "--inline"});
  EXPECT_THAT(tree, HasSubstr("stir [inlined]"));
  archive({"-o", archive_});
  EXPECT_EQ(report_elsewhere("opreport", {"--tree", "-g", "--inline"}), tree);
}

TEST_F(Oparchive, DebuginfodShowsProgressAndItsFilesAreArchived) {
  build();
  plant(with_stacks());
  const std::string expected = output_of("opreport", {"-lg"});
  const FileServer server(
      {{"/buildid/" + to_hex(build_id_by_readelf(program_)) + "/debuginfo", read_file(program_)}},
      std::chrono::milliseconds(1200));
  run_ok({"strip", program_});
  RunOptions options{.environment = {"DEBUGINFOD_URLS=" + server.url, "no_proxy=127.0.0.1",
                                     "DEBUGINFOD_CACHE_PATH=" + dir_ / "bin/cache"}};
  const std::string session = "--session-dir=" + session_;
  EXPECT_THAT(run({tool("opreport"), session, "-lg"}, options).err, HasSubstr("--debuginfod"));
  EXPECT_EQ(server.requests, 0);

  Terminal terminal;
  options.before_exec = terminal.as(STDERR_FILENO);
  EXPECT_EQ(run_ok({tool("opreport"), session, "-lg", "--debuginfod"}, options), expected);
  run_ok({tool("oparchive"), session, "-o", archive_, "--debuginfod"}, options);
  EXPECT_THAT(terminal.text(), HasSubstr("Fetching the debug file of annotated"));
  EXPECT_EQ(report_elsewhere("opreport", {"-lg"}), expected);
}

TEST_F(Oparchive, TakesOneWholeSessionWhileARecorderRotatesThem) {
  build();
  const std::vector<Planted> samples = with_stacks();
  plant(samples);
  const std::string expected = output_of("opreport", {"-l"});
  // Each turn leaves a moment without `current`, and deletes the session before the last.
  const std::jthread recorder([&](const std::stop_token& stop) {
    const Path current = session_ + "/samples/current";
    std::filesystem::copy(current, dir_ / "model");
    const SessionDirectory directory(session_, SessionDirectory::Policy::personal);
    while (!stop.stop_requested()) {
      std::filesystem::copy(dir_ / "model", dir_ / "next");
      directory.rotate();
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      std::filesystem::rename(dir_ / "next", current);
      std::this_thread::sleep_for(std::chrono::milliseconds(40));
    }
  });
  for (int round = 0; round < 8; ++round) {
    archive({"-o", archive_});
    EXPECT_EQ(run_ok({tool("opreport"), "-l", "archive:" + archive_}), expected);
  }
}

TEST_F(Oparchive, KeepsEachCountsRunAndLabels) {
  build();
  for (uint64_t run = 1; run <= 2; ++run) {
    ProfileBuilder builder;
    const ImageId image =
        builder.image({.path = program_, .identity = {build_id_by_readelf(program_)}});
    Context context{image, 7, 7, 0, "annotated"};
    context.labels = {{"tenant", "t" + std::to_string(run)}};
    const FrameId frame = builder.frame({image, FileOffset(instructions("main").front().address)});
    builder.add(Count{0, builder.stack(kStackRoot, frame), builder.context(context), 1, 1,
                      100 * run, 100 * run});
    const SessionDirectory directory(session_, SessionDirectory::Policy::personal);
    SessionWriter writer(
        directory, {.metrics = {{.name = "TICKS", .count = 1}}, .declared = {{"tenant", "Tenant"}}},
        {.mode = WriterSettings::Mode::append});
    writer.flush(builder.profile(), {});
    writer.finish();
  }
  const std::string by_run = output_of("opreport", {"-l", "--separate=run"});
  const std::string by_tenant = output_of("opreport", {"-l", "--separate=tenant"});
  EXPECT_THAT(by_run, testing::ContainsRegex("100 .* 200 "));
  archive({"-o", archive_});
  EXPECT_EQ(report_elsewhere("opreport", {"-l", "--separate=run"}), by_run);
  EXPECT_EQ(report_elsewhere("opreport", {"-l", "--separate=tenant"}), by_tenant);
}

TEST_F(Oparchive, HoldsTwoBuildsOfOnePath) {
  build();
  plant(with_stacks());
  const std::string previous = output_of("opreport", {"-lg"});
  std::filesystem::create_directory(dir_ / "bin/old");
  std::filesystem::copy(program_, dir_ / "bin/old");
  build({"-g", "-O0"});
  plant(on_every_instruction());
  const std::string current = output_of("opreport", {"-lg"});

  archive({"-o", archive_, "-p", dir_ / "bin/old", "session:current,previous"});
  EXPECT_EQ(report_elsewhere("opreport", {"-lg"}), current);
  EXPECT_EQ(report_elsewhere("opreport", {"-lg", "session:previous"}), previous);
}

TEST_F(Oparchive, ALaterSessionNeverReplacesTheBinaryOfAnEarlierOne) {
  build();
  plant(with_stacks());
  const std::string report = output_of("opreport", {"-l"});
  archive({"-o", archive_});
  build({"-g", "-O0"});
  plant(on_every_instruction());
  std::filesystem::rename(session_ + "/samples/current", session_ + "/samples/later");
  const Result result = run_tool("oparchive", {"-o", archive_, "session:later"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("session current may need"));
  EXPECT_EQ(report_elsewhere("opreport", {"-l"}), report);
}

TEST_F(Oparchive, ListsFilesAndNeverWritesOverItsInput) {
  build();
  plant(with_stacks());
  EXPECT_THAT(split(output_of("oparchive", {"-l", "-o", archive_}), '\n'),
              testing::Contains(program_));
  EXPECT_FALSE(std::filesystem::exists(archive_));
  EXPECT_EQ(run_tool("oparchive", {}).err, "Requires --output-directory option.\n");

  const std::string report = output_of("opreport", {"-l"});
  archive({"-o", archive_});
  archive({"-o", archive_});
  const Result again = run_tool("oparchive", {"-o", archive_, "archive:" + archive_});
  EXPECT_EQ(again.status, 1);
  EXPECT_THAT(again.err, HasSubstr("written over itself"));
  EXPECT_EQ(report_elsewhere("opreport", {"-l"}), report);
}

TEST_F(Oparchive, ALiveSessionKeepsOnlyWhatIsSelected) {
  SKIP_UNLESS_SAMPLING();
  build();
  std::filesystem::copy(program_, dir_ / "bin/other");
  run_ok({tool("operf"), "-g", "-d", session_, "sh", "-c", "\"$0\" 50000000; \"$1\" 50000000",
          program_, dir_ / "bin/other"});
  const std::string graph = run_tool("opreport", {"-c", program_}).out;
  EXPECT_EQ(run_tool("oparchive", {"-o", archive_, program_}).status, 0);
  EXPECT_FALSE(std::filesystem::exists(archive_ + dir_ / "bin/other"));
  EXPECT_TRUE(std::filesystem::exists(archive_ + "/var/lib/oprofile/samples/operf.log"));
  std::filesystem::remove_all(dir_ / "bin");
  EXPECT_EQ(run({tool("opreport"), "-c", "archive:" + archive_}).out, graph);
}

TEST_F(Oparchive, KeepsTheSessionsCopyOfTheVdso) {
  SKIP_UNLESS_SAMPLING();
  write_file(source_,
             "#include <time.h>\n"
             "int main(void) {\n"
             "  struct timespec now;\n"
             "  for (int i = 0; i < 3000000; i++) clock_gettime(CLOCK_MONOTONIC, &now);\n"
             "}\n");
  build();
  run_ok({tool("operf"), "-d", session_, program_});
  EXPECT_EQ(run_tool("oparchive", {"-o", archive_}).status, 0);
  std::filesystem::remove_all(session_);
  const Result shown = run({tool("opannotate"), "-a", "archive:" + archive_});
  EXPECT_THAT(shown.out, HasSubstr("[vdso]:     file format elf"));
}

TEST_F(Oparchive, ASessionOfOProfileStaysOne) {
  const auto recorded = shared_path("data/legacy.tar.gz");
  SKIP_UNLESS(recorded, reference_data, "the sessions that OProfile recorded are not here");
  run_ok({"tar", "-C", dir_ / "bin", "-xf", *recorded});
  session_ = dir_ / "bin/legacy/oprofile_data";
  const std::string root = "--root=" + dir_ / "bin/legacy/root";
  const std::string graph = output_of("opreport", {"-cg", root, "session:graph"});
  const std::string one_cpu = output_of("opreport", {"-l", root, "session:cpus", "cpu:1"});

  archive({"-o", archive_, root, "session:graph"});
  archive({"-o", archive_, root, "session:cpus", "cpu:1"});
  EXPECT_TRUE(std::filesystem::exists(archive_ + "/var/lib/oprofile/samples/graph/{root}"));
  EXPECT_TRUE(std::filesystem::exists(archive_ + "/var/lib/oprofile/abi"));
  EXPECT_EQ(report_elsewhere("opreport", {"-cg", "session:graph"}), graph);
  EXPECT_EQ(report_elsewhere("opreport", {"-l", "session:cpus"}), one_cpu);
}

}  // namespace
}  // namespace op::test
