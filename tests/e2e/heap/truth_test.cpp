#include <fmt/core.h>

#include <sstream>

#include "tests/e2e/heap/heap_fixture.h"

namespace op::test {
namespace {

class HeapTruth : public HeapTest {
 protected:
  void expect_own_accounts(const std::string& program, const std::string& preload) {
    SCOPED_TRACE(preload);
    const Result result = record("--heap=1", {program}, preload);
    ASSERT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.err, Not(HasSubstr("cannot be seen")));
    const char* metrics[] = {heap::kAllocatedBytes, heap::kAllocations, heap::kPeakBytes,
                             heap::kUnfreedBytes};
    std::map<std::string, ByFunction> expected;
    std::istringstream lines(result.out);
    for (std::string name; lines >> name;) {
      for (const char* metric : metrics) {
        if (uint64_t amount = 0; lines >> amount && amount != 0) expected[metric][name] = amount;
      }
    }
    ASSERT_EQ(expected[heap::kAllocations].size(), 16U);
    for (const char* metric : metrics) {
      ByFunction found = amounts(metric);
      std::erase_if(found, [](const auto& each) { return !each.first.starts_with("use_"); });
      EXPECT_EQ(found, expected[metric]) << metric;
    }
    // What an allocator maps for itself would be counted twice.
    EXPECT_THAT(amounts(heap::kAllocations, {"allocator:mmap"}),
                testing::ElementsAre(testing::Pair("use_mmap", 1), testing::Pair("use_mremap", 1)));
    EXPECT_EQ(ledger().total_lost() + ledger().total_cut_stacks(), 0U);
  }
};

TEST_F(HeapTruth, EveryBlockEqualsTheProgramsOwnAccounts) {
  expect_own_accounts(workload("accounted.cpp"), "");
  EXPECT_EQ(counter(ledger().incidents, heap::kBytes),
            sum_of(amounts(heap::kAllocatedBytes, {"allocator:malloc"})));
}

TEST_F(HeapTruth, SoItDoesOverOtherAllocators) {
  const std::string program = workload("accounted.cpp");
  for (const char* library : kSharedAllocators) {
    SKIP_UNLESS(has_library(library), program, std::string(library) + " is not installed");
    expect_own_accounts(program, library);
  }
}

TEST_F(HeapTruth, TotalsAreValgrindsOnARealProgram) {
  SKIP_UNLESS_INSTALLED("valgrind");
  const Words program = {"sed", "-E", "s/([a-z]+) ([a-z]+)/\\2 \\1/", source_path("COPYING")};
  Words checked = {"valgrind", "--run-libc-freeres=no", "--undef-value-errors=no"};
  checked.insert(checked.end(), program.begin(), program.end());
  std::string summary = run(checked).err;
  std::erase(summary, ',');
  ASSERT_EQ(record("--heap=1", program).status, 0);
  EXPECT_THAT(summary, HasSubstr(fmt::format("in use at exit: {} bytes in {} blocks",
                                             sum_of(amounts(heap::kUnfreedBytes)),
                                             sum_of(amounts(heap::kUnfreedBlocks)))));
  EXPECT_THAT(summary, ContainsRegex(fmt::format("usage: {} allocs [0-9]+ frees {} bytes allocated",
                                                 sum_of(amounts(heap::kAllocations)),
                                                 sum_of(amounts(heap::kAllocatedBytes)))));
  const uint64_t peak = sum_of(amounts(heap::kPeakBytes));
  checked = {"valgrind",       "--tool=massif", "--peak-inaccuracy=0",
             "--heap-admin=0", "--depth=1",     "--massif-out-file=" + dir_ / "massif"};
  checked.insert(checked.end(), program.begin(), program.end());
  run_ok(checked);
  uint64_t highest = 0;
  for (const std::string& line : split(read_file(dir_ / "massif"), '\n')) {
    if (line.starts_with("mem_heap_B="))
      highest = std::max<uint64_t>(highest, std::stoull(line.substr(11)));
  }
  // Massif finds the peak of its blocks with their padding, which may be another moment.
  EXPECT_GE(peak, highest);
  EXPECT_LT(peak, highest + highest / 50);
}

TEST_F(HeapTruth, TheDefaultIsFairToSmallAndLargeBlocksAndItsTotalsAreExact) {
  const Result result = record("--heap", {workload("shares.c"), "200"});
  uint64_t calls = 0;
  uint64_t bytes = 0;
  std::istringstream(result.out) >> calls >> bytes;
  EXPECT_EQ(counter(ledger().incidents, heap::kCalls), calls);
  EXPECT_EQ(counter(ledger().incidents, heap::kBytes), bytes);
  ByFunction found = amounts(heap::kAllocatedBytes);
  for (const auto& [name, share] : {std::pair("small", 60), {"medium", 30}, {"large", 10}}) {
    EXPECT_NEAR(100.0 * found[name] / sum_of(found), share, 3) << name;
  }
  EXPECT_NEAR(sum_of(found), bytes, 0.05 * bytes);
  EXPECT_NEAR(sum_of(amounts(heap::kAllocations)), calls, 0.06 * calls);
  EXPECT_LT(ledger().received, calls / 20);
  EXPECT_THAT(amounts(heap::kUnfreedBytes), testing::IsEmpty());
  // No sample is no proof that nothing is left.
  EXPECT_THAT(report({}), ContainsRegex("\nunfreed +0 B +at the end .estimated from 0 blocks.\n"
                                        "[^\n]*--heap=1 is exact"));
}

TEST_F(HeapTruth, StaleReturnAddressesDoNotMakeOneStackLookLikeAnother) {
  ASSERT_EQ(record("--heap=1", {workload("lookalikes.c")}).status, 0);
  const std::string stacks = report({"--format=folded", "event:ALLOCATIONS"});
  EXPECT_THAT(stacks, HasSubstr(";main;shallow;descend;allocate 200\n"));
  EXPECT_THAT(stacks, HasSubstr(";main;deep;descend;allocate 100\n"));
}

TEST_F(HeapTruth, RustIsChargedToItsOwnFunctions) {
  SKIP_UNLESS_INSTALLED("rustc");
  run_ok({"rustc", "-O", source_path("tests/workloads/heap/keep.rs"), "-o", dir_ / "keep"});
  ASSERT_EQ(record("--heap=1", {dir_ / "keep"}).status, 0);
  EXPECT_THAT(report({"-l", "event:UNFREED_BYTES"}),
              ContainsRegex("\n70000 [^\n]* keep::keep_box\n"));
  // It doubles from 4 numbers to 1024.
  EXPECT_THAT(report({"-l", "event:ALLOCATED_BYTES"}),
              ContainsRegex("\n16352 [^\n]* keep::grow_vector\n"));
}

TEST_F(HeapTruth, ItRunsBesideCpuSamplingAndFollowsExecs) {
  const Result result = run(command("operf", {"--heap", "-e", "CPU_CLOCK", "sh", "-c",
                                              "\"$0\" 60; exec \"$0\" 60", workload("shares.c")}));
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_EQ(amounts(heap::kAllocations)["large"], 12U);
  EXPECT_GT(sum_of(amounts("CPU_CLOCK")), 0U);
  EXPECT_THAT(report({}), ContainsRegex("Who allocated the most.*Counted CPU_CLOCK"));
}

}  // namespace
}  // namespace op::test
