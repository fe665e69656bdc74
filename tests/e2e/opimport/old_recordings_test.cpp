#include <algorithm>
#include <map>

#include "libop/base/text.h"
#include "tests/e2e/opimport/imports.h"

namespace op::test {
namespace {

using testing::HasSubstr;
using EventAndImage = std::pair<std::string, std::string>;

// Recordings by other releases of perf, on other processors.
class OldRecordings : public ImportTest {
 protected:
  void SetUp() override {
    SKIP_UNLESS(shared_path("data/perf"), reference_data, "the perf.data files are not here");
  }
  static std::string recording(const std::string& name) { return *shared_path("data/perf") / name; }
};

std::string image_as_perf_names_it(const Image& image) {
  if (image.kind == ImageKind::kernel) return "[kernel.kallsyms]";
  return std::string(base_name(image.path)) + (image.kind == ImageKind::module ? ".ko" : "");
}

TEST_F(OldRecordings, CountsByEventAndImageEqualPerfs) {
  std::map<std::string, std::map<EventAndImage, uint64_t>> expected;
  for (const std::string& line : split(read_file(recording("expected.tsv")), '\n')) {
    const Words fields = split(line, '\t');
    if (const auto count = parse_number(fields.at(3)))
      expected[fields[0]][{fields[1], fields[2]}] = *count;
  }
  ASSERT_EQ(expected.size(), 11U);
  for (const auto& [file, counts] : expected) {
    SCOPED_TRACE(file);
    const Result result = run_tool("opimport", {recording(file)});
    ASSERT_EQ(result.status, 0) << result;
    EXPECT_EQ(result.err, "");
    const Session session = imported();
    const Profile& profile = session.profile;
    std::map<EventAndImage, uint64_t> found;
    for (const Count& count : profile.counts) {
      const Image& image = profile.images[profile.frames[profile.stacks[count.stack].frame].image];
      found[{session.info.metrics[count.metric].name, image_as_perf_names_it(image)}] +=
          count.samples;
    }
    EXPECT_EQ(found, counts);
    EXPECT_TRUE(session.info.ledger().balances());
    EXPECT_EQ(run_tool("opreport", {"-c"}).status, 0);
  }
}

TEST_F(OldRecordings, NothingOfThisMachineLendsItsNames) {
  for (const char* file :
       {"perf.data.piped.header_features_aligned-6.12", "perf.data.branch-4.14"}) {
    ASSERT_EQ(run_tool("opimport", {recording(file)}).status, 0);
    const Words rows = split(run_tool("opreport", {"-l", "--no-header"}).out, '\n');
    EXPECT_THAT(rows, testing::Not(testing::IsEmpty()));
    for (const std::string& row : rows) {
      EXPECT_THAT(
          row, testing::AnyOf(HasSubstr("(no symbols)"), HasSubstr("[unknown]"), HasSubstr(" /")));
    }
  }
}

TEST_F(OldRecordings, AFileMayComeThroughAPipe) {
  const Result result = run({"sh", "-c", "cat \"$0\" | \"$1\" --session-dir=session -",
                             recording("perf.data.callgraph-3.8"), tool("opimport")},
                            here());
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_EQ(total_samples(imported().profile), 1768U);
  EXPECT_NE(imported().info.runs.at(0).unwind, UnwindMethod::none);
}

TEST_F(OldRecordings, ACutOrCorruptFileGivesWhatIsSound) {
  const std::string whole = read_file(recording("perf.data.callgraph-3.8"));
  std::string corrupt = whole;
  std::fill_n(corrupt.begin() + 300'000, 8192, '\0');
  for (const auto& [bytes, words] : {std::pair(whole.substr(0, 300'000), "is cut short"),
                                     std::pair(corrupt, "is damaged at byte")}) {
    write_file(dir_ / "perf.data", bytes);
    const Result result = run_tool("opimport", {});
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, HasSubstr(words));
    EXPECT_THAT(total_samples(imported().profile),
                testing::AllOf(testing::Gt(500U), testing::Lt(1768U)));
    EXPECT_EQ(imported().info.metrics.at(0).name, "cycles");
  }
}

TEST_F(OldRecordings, AFailedImportLeavesTheEarlierSession) {
  const std::string good = recording("perf.data.remmap-3.2");
  ASSERT_EQ(run_tool("opimport", {good}).status, 0);
  for (const auto& [bytes, words] :
       {std::pair<std::string, std::string>("some text, long enough", "is not a perf.data file"),
        {"", "is empty"},
        {"2ELIFREP", "big-endian"},
        {read_file(good).substr(0, 60), "ends inside its header"},
        {read_file(good).substr(0, 2000), "holds no samples"}}) {
    write_file(dir_ / "perf.data", bytes);
    const Result result = run_tool("opimport", {"perf.data"});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr(words));
    EXPECT_EQ(total_samples(imported().profile), 198U);
    EXPECT_FALSE(std::filesystem::exists(dir_ / "session/samples/previous"));
  }
}

TEST_F(OldRecordings, AbiAddsASampleFileToItsOutput) {
  const auto recorded = shared_path("data/legacy.tar.gz");
  SKIP_UNLESS(recorded, reference_data, "the sessions that OProfile recorded are not here");
  run_ok({"tar", "-C", dir_.path(), "-xf", *recorded});
  const std::string data = dir_ / "legacy/oprofile_data";
  const std::string file = data +
                           "/samples/flat/{root}/opt/sample/bin/shapes/{dep}/{root}/opt/sample/lib/"
                           "libmix.so/CPU_CLK_UNHALTED.1000000.0.all.all.all";
  std::filesystem::copy(file, dir_ / "input");
  run_ok({tool("opimport"), "--abi", data + "/abi", "-f", "-o", file, dir_ / "input"});
  EXPECT_THAT(run({tool("opreport"), "--session-dir=" + data, "session:flat"}).out,
              testing::ContainsRegex(" 746 [0-9.]+ libmix.so"));
}

}  // namespace
}  // namespace op::test
