#include <absl/strings/str_replace.h>

#include "libop/base/text.h"
#include "tests/e2e/annotate/planted_session.h"

namespace op::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Opgprof : public PlantedSession {
 protected:
  void SetUp() override {
    PlantedSession::SetUp();
    SKIP_UNLESS_INSTALLED("gprof");
  }

  std::string gprof(const std::string& view) const {
    return run_ok({"gprof", "-b", view, program_, dir_ / "gmon.out"});
  }

  // gprof's self samples, by function.
  std::map<std::string, double> flat_profile() const {
    std::map<std::string, double> samples;
    for (const std::string& line : split(gprof("-p"), '\n')) {
      const Words words = split(line, ' ');
      if (words.size() >= 4 && parse_real(words[0])) samples[words.back()] = *parse_real(words[2]);
    }
    return samples;
  }
};

TEST_F(Opgprof, GprofGivesEachFunctionItsSamples) {
  // Without optimisation, functions start at odd addresses and have no padding between them.
  for (const char* level : {"-O2", "-O0"}) {
    build({level});
    std::map<std::string, double> expected;
    std::vector<Planted> samples;
    for (const char* function : {"main", "descend", "leaf"}) {
      for (const DumpedInstruction& instruction : instructions(function)) {
        samples.push_back({{instruction.address}, samples.size() + 1});
        expected[function] += static_cast<double>(samples.back().samples);
      }
    }
    plant(samples);
    EXPECT_EQ(output_of("opgprof", {program_}), "");
    EXPECT_EQ(flat_profile(), expected) << level;
  }
}

TEST_F(Opgprof, GprofReadsTheArcs) {
  build();
  plant(with_stacks());
  output_of("opgprof", {});
  const std::string graph = gprof("-q");
  EXPECT_THAT(graph, ContainsRegex("100/100 +leaf"));
  EXPECT_THAT(graph, ContainsRegex("100\\+100 +descend"));
  EXPECT_THAT(graph, ContainsRegex("100\\.0 +25\\.00 +100\\.00 +main"));
}

TEST_F(Opgprof, NamesThatGprofSkipsComeWithARemedyThatWorks) {
  build();
  const uint64_t hot = instructions("leaf").at(1).address;
  run_ok({"objcopy", "--redefine-sym=leaf=leaf.part.0", "--localize-symbol=leaf.part.0", program_});
  plant({{{hot}, 60}, {{instructions("main").at(0).address}, 40}});
  const Result result = run_tool("opgprof", {});
  EXPECT_EQ(result.status, 0);
  ASSERT_THAT(result.err, ContainsRegex("60% of the samples .*: nm "));
  const std::string remedy = absl::StrReplaceAll(result.err.substr(result.err.find(": nm ") + 2),
                                                 {{"PROGRAM", "bin/annotated"}});
  EXPECT_THAT(run_ok({"sh", "-c", remedy}, {.directory = dir_.path()}),
              ContainsRegex("60\\.00 +leaf\\.part\\.0"));
}

TEST_F(Opgprof, CountsPastSixteenBitsSurvive) {
  build();
  plant({{{instructions("leaf").at(1).address}, 200'000},
         {{instructions("main").at(0).address}, 30}});
  output_of("opgprof", {});
  EXPECT_EQ(flat_profile(), (std::map<std::string, double>{{"leaf", 200'000}, {"main", 30}}));
  output_of("opgprof", {"-t", "1"});
  EXPECT_EQ(flat_profile(), (std::map<std::string, double>{{"leaf", 200'000}}));
}

TEST_F(Opgprof, KeepsAFunctionThatIsExactlyAtTheThreshold) {
  build();
  plant({{{instructions("leaf").at(1).address}, 71}, {{instructions("main").at(0).address}, 29}});
  output_of("opgprof", {"-t", "29"});
  EXPECT_EQ(flat_profile(), (std::map<std::string, double>{{"leaf", 71}, {"main", 29}}));
}

TEST_F(Opgprof, TakesOneBinaryAndOneEventOfAnOldSession) {
  const auto recorded = shared_path("data/legacy.tar.gz");
  SKIP_UNLESS(recorded, reference_data, "the sessions that OProfile recorded are not here");
  run_ok({"tar", "-C", dir_.path(), "-xf", *recorded});
  session_ = dir_ / "legacy/oprofile_data";
  const Result two_events = run_tool("opgprof", {"--root=legacy/root", "session:events", "shapes"});
  EXPECT_EQ(two_events.status, 1);
  EXPECT_THAT(two_events.err, testing::StartsWith("error: specify exactly one binary"));

  program_ = dir_ / "legacy/root/opt/sample/lib/libmix.so";
  SKIP_UNLESS(run({"gprof", "-i", program_, "/dev/null"}).err.find("executable format") ==
                  std::string::npos,
              processor, "this gprof does not read x86-64 programs");
  output_of("opgprof", {"--root=legacy/root", "session:flat", "libmix.so"});
  EXPECT_EQ(flat_profile(), (std::map<std::string, double>{{"scramble", 371}, {"mix_rounds", 2}}));
  output_of("opgprof", {"--root=legacy/root", "session:graph", "libmix.so"});
  EXPECT_THAT(gprof("-q"), HasSubstr("mix_rounds"));
}

}  // namespace
}  // namespace op::test
