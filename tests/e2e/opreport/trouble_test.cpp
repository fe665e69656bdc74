#include <csignal>

#include "libop/base/byte_reader.h"
#include "libop/base/checksum.h"
#include "libop/session/format/envelope.h"
#include "tests/e2e/opreport/made_session.h"

namespace op::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using Trouble = MadeSession;

TEST_F(Trouble, NoSessionOrAnEmptyOne) {
  EXPECT_THAT(refusal({}), StartsWith("opreport error: No sample found"));
  record({});
  EXPECT_THAT(refusal({"-l"}), HasSubstr("too short"));
  EXPECT_THAT(report({"--stats"}), HasSubstr("samples received: 0"));
}

TEST_F(Trouble, OptionsThatDoNotGoTogether) {
  record({{{"f"}, 30}});
  EXPECT_EQ(refusal({"-g"}), "--debug-info and --accumulated are meaningless without --symbols\n");
  EXPECT_EQ(refusal({"-cd"}), "--callgraph is incompatible with --details\n");
  for (const Words& words : std::vector<Words>{{"-w"},
                                               {"-i", "f"},
                                               {"-l%"},
                                               {"-Xa"},
                                               {"-X%"},
                                               {"{", "}", "{", "}"},
                                               {"-X", "{", "}", "{", "}"},
                                               {"-t", "101"},
                                               {"-s", "size"},
                                               {"-m", "pid"},
                                               {"--format=pdf"},
                                               {"--tree=up"},
                                               {"-l", "--root=nowhere"},
                                               {"-D", "x"}}) {
    EXPECT_NE(refusal(words), "") << words[0];
  }
}

TEST_F(Trouble, LossIsReportedAboveOnePercent) {
  ledger_.lost = {{loss::kRingOverflow, 9}, {loss::kFiltered, 5000}};
  record({{{"f"}, 1000}});
  EXPECT_THAT(report({"--stats"}),
              AllOf(HasSubstr("ring buffer overflow: 9"), HasSubstr("./demo")));
  report({"-l"});
  ledger_.lost[loss::kRingOverflow] = 250;
  record({{{"f"}, 1000}});
  EXPECT_THAT(try_report({}).err,
              AllOf(StartsWith("WARNING: Lost samples detected! See "), HasSubstr("20.0%")));
  report({"-X"});
}

TEST_F(Trouble, FewOrThrottledSamples) {
  record({{{"f"}, 19}});
  EXPECT_THAT(try_report({"-l"}).err, HasSubstr("only 19 samples"));
  ledger_.incidents[incident::kThrottled] = 3;
  record({{{"f"}, 100}});
  EXPECT_THAT(try_report({"-l"}).err, HasSubstr("perf_event_max_sample_rate"));
}

TEST_F(Trouble, CutStacksGetTheirShareAndRemedy) {
  ledger_.cut_stacks[cut::kCopyTooShort] = 10;
  record({{{"main", "f"}, 90}, {{"...", "f"}, 10}});
  report({"-l"});
  const Result result = try_report({"-c"});
  EXPECT_THAT(result.err, AllOf(HasSubstr("10.0%"), HasSubstr("--stack-size")));
  EXPECT_THAT(result.out, HasSubstr("[truncated]"));
}

TEST_F(Trouble, RemediesNameTheFlagsOfTheProgramThatSampled) {
  ledger_.cut_stacks[cut::kCopyTooShort] = 10;
  ledger_.lost[loss::kRingOverflow] = 10;
  const auto notices_for = [&](const std::string& recorder) {
    recording_.run.recorder = recorder;
    record({{{"main", "f"}, 80}, {{"...", "f"}, 10}, {{"anon"}, 10, "/usr/bin/node"}});
    return try_report({"-c"}).err;
  };
  const auto no_flag_of_operf = testing::Not(HasSubstr("--stack-size"));
  EXPECT_THAT(notices_for("oprofiled"), AllOf(HasSubstr("--cpu-buffer-size"), no_flag_of_operf));
  EXPECT_THAT(notices_for("opimport"),
              AllOf(HasSubstr("--mmap-pages"), HasSubstr("--call-graph=dwarf,"),
                    HasSubstr("perf inject --jit"), no_flag_of_operf));
  ledger_.cut_stacks = {{cut::kTooDeep, 10}};
  EXPECT_THAT(notices_for("oprofiled"), HasSubstr("opcontrol --callgraph"));
  ledger_.cut_stacks = {{cut::kNoUnwindInfo, 10}};
  EXPECT_THAT(notices_for("opimport"), HasSubstr("perf record --call-graph=dwarf, which"));
}

TEST_F(Trouble, NamelessJitCodeGetsItsRuntimesFlag) {
  record(
      {{{"anon"}, 40, "/usr/bin/node"}, {{"anon"}, 40, "/opt/bin/java"}, {{"anon"}, 4, "/mono"}});
  const Path agent = build_path("lib/oprofile/libjvmti_oprofile.so");
  const std::string for_java = exists(agent) ? "-agentpath:" + agent.string() : "DumpPerfMapAtExit";
  EXPECT_THAT(try_report({}).err, AllOf(HasSubstr("--perf-basic-prof"), HasSubstr(for_java),
                                        testing::Not(HasSubstr("mono"))));
}

TEST_F(Trouble, OverlappingJitNamesAreReported) {
  ledger_.incidents[incident::kJitOverlap] = 2;
  record({{{"f"}, 40}});
  EXPECT_THAT(try_report({"-l"}).err, HasSubstr("2 JIT map entries overlap"));
}

TEST_F(Trouble, ADamagedFileIsNamedAndSkipped) {
  record({{{"f"}, 30}, {{"g"}, 40, "/bin/other"}});
  Path damaged;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory_.path())) {
    if (entry.path().filename().native().starts_with("other")) damaged = entry.path();
  }
  std::string bytes = read_file(damaged);
  bytes[bytes.size() / 2] ^= 1;
  write_file(damaged, bytes);
  const Result result = try_report({"-ln"});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, "30       100.000  f\n");
  EXPECT_THAT(result.err, HasSubstr(damaged.filename().native()));
}

TEST_F(Trouble, ANewerFormatSaysSo) {
  record({{{"f"}, 30}});
  const Path manifest = directory_ / "samples/current/manifest";
  std::string bytes = read_file(manifest);
  constexpr size_t kVersionAt = offsetof(EnvelopeHeader, version);
  ++bytes[kVersionAt];
  const uint64_t sum = checksum(bytes.substr(kVersionAt));
  bytes.replace(offsetof(EnvelopeHeader, checksum), sizeof sum, bytes_of(sum));
  write_file(manifest, bytes);
  EXPECT_THAT(refusal({}), HasSubstr("newer"));
}

TEST_F(Trouble, AClosedPipeEndsItQuietly) {
  record({{{"f"}, 30}});
  for (const sighandler_t disposition : {SIG_DFL, SIG_IGN}) {
    const auto close_reader = [disposition] {
      int ends[2];
      if (pipe(ends) != 0 || dup2(ends[1], STDOUT_FILENO) < 0) _exit(99);
      close(ends[0]);
      signal(SIGPIPE, disposition);
    };
    const Result result = run(command({"-l"}), {.before_exec = close_reader});
    EXPECT_THAT(result.status, testing::AnyOf(0, 128 + SIGPIPE));
    EXPECT_EQ(result.err, "");
  }
}

TEST_F(Trouble, AFailedReportLeavesTheOutputFileAlone) {
  record({{{"f"}, 30}});
  write_file(directory_ / "out.txt", "earlier");
  refusal({"-o", "out.txt", "cpu:9"});
  EXPECT_EQ(read_file(directory_ / "out.txt"), "earlier");
  EXPECT_THAT(refusal({"-o", "missing/out.txt"}), HasSubstr("missing/out.txt"));
}

}  // namespace
}  // namespace op::test
