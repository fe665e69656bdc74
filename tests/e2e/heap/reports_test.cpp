#include <fmt/core.h>

#include "tests/e2e/heap/heap_fixture.h"

namespace op::test {
namespace {

using HeapManual = HeapTest;

TEST_F(HeapManual, ItsCommandsFindTheLeakAndThePeak) {
  for (const char* client : {"ms_print", "go"}) SKIP_UNLESS_INSTALLED(client);
  std::filesystem::create_directory_symlink(source_path("doc"), dir_ / "doc");
  const RunOptions there{
      .directory = dir_.path(),
      .environment = {"PATH=" + tool("") + ":" + std::getenv("PATH"), "HOME=" + dir_ / ""}};
  constexpr std::string_view kPrompt = "    $ ";
  std::map<std::string, std::string> output;
  for (const std::string& line : split(read_file(source_path("doc/heap.md")), '\n')) {
    if (!line.starts_with(kPrompt)) continue;
    const std::string typed(line.substr(kPrompt.size()));
    output[typed] = run_ok({"bash", "-o", "pipefail", "-c", typed}, there);
  }
  EXPECT_THAT(
      output["opreport"],
      ContainsRegex("\nallocated +[0-9.]+ MiB +in 120,002 blocks\npeak +[0-9.]+ MiB +at [0-9.]+ s"
                    ".*What made the peak[^\n]*\n +16.0 MiB [^\n]* sort_totals +orders.c:[0-9]+\n"
                    ".*What is unfreed[^\n]*\n +[0-9.]+ MiB [^\n]* read_order "));
  EXPECT_THAT(output["opreport --tree=callers -t 5 event:UNFREED_BYTES"],
              ContainsRegex(" read_order\n[^\n]* retry_order\n"));
  // 20,000 of the orders are tried again, and lose 200 bytes each.
  EXPECT_THAT(output["opannotate -s --context=1 -t 5 event:UNFREED_BYTES"],
              ContainsRegex("4000000 [^\n]*:  struct order. order = malloc"));
  EXPECT_THAT(output["opdiff event:UNFREED_BYTES"],
              ContainsRegex("\n4000000 +0 +-4000000 [^\n]*read_order\n"));
  EXPECT_THAT(output["ms_print orders.massif"],
              ContainsRegex(
                  "[0-9] .peak..*\n->[0-9.]+% .16,777,216B. 0x[0-9A-F]+: sort_totals .orders.c:"));

  const std::string raw = run_ok({"go", "tool", "pprof", "-raw", "orders.pb.gz"}, there);
  EXPECT_THAT(raw, HasSubstr("PeriodType: space bytes"));
  EXPECT_THAT(raw, HasSubstr("\nalloc_objects/count alloc_space/bytes inuse_objects/count "
                             "inuse_space/bytes[dflt] peak_space/bytes\n"));
  EXPECT_THAT(raw, ContainsRegex("\n +20000 +4000000 +20000 +4000000 +4000000: "));
}

class HeapPeriods : public HeapTest {};

TEST_F(HeapPeriods, APeriodHasWhatItLeftAndItsOwnPeak) {
  // The first program makes the peak, and leaves a mapping. The second has a lower peak.
  const Result result = record("--heap=4K", {"sh", "-c", R"("$0" nothing; sleep 0.4; "$1")",
                                             workload("accounted.cpp"), workload("shares.c")});
  ASSERT_EQ(result.status, 0) << result;
  const Session session = read_session(dir_ / "data/samples/current");
  uint64_t second_ns = UINT64_MAX;
  for (const Count& count : session.profile.counts) {
    const Context& context = session.profile.contexts[count.context];
    if (session.profile.images[context.application].path.ends_with("/shares")) {
      second_ns = std::min(second_ns, count.begin_ns);
    }
  }
  const double between_s =
      static_cast<double>(second_ns - session.info.runs[0].start_ns) / 1e9 - 0.2;
  const std::string early = fmt::format("time:0s..{:.3f}s", between_s);
  const std::string late = fmt::format("time:{:.3f}s..", between_s);
  EXPECT_GT(amounts(heap::kUnfreedBytes, {early})["use_mmap"], 0U);
  EXPECT_EQ(amounts(heap::kUnfreedBytes, {late})["use_mmap"], 0U);
  EXPECT_EQ(amounts(heap::kPeakBytes, {early}), amounts(heap::kPeakBytes));
  EXPECT_EQ(amounts(heap::kPeakBytes, {late})["large"], 1U << 20);
}

}  // namespace
}  // namespace op::test
