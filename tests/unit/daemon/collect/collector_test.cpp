#include <gtest/gtest.h>

#include "tests/unit/daemon/collect/replay.h"

namespace op::test {
namespace {

constexpr auto kKernelPart = static_cast<uint64_t>(PERF_CONTEXT_KERNEL);
constexpr auto kUserPart = static_cast<uint64_t>(PERF_CONTEXT_USER);

TEST(Processes, AnAddressBelongsToWhatWasMappedAtTheTime) {
  Replay replay;
  replay.exec({}, "/host");
  for (const char* plugin : {"/a.so", "/b.so", "/a.so"}) {
    replay.map({}, 0x5000, plugin);
    replay.sample({}, 0x5010);
  }
  EXPECT_EQ(replay.take(), (Folded{{"/host: /a.so+10", 2}, {"/host: /b.so+10", 1}}));
}

TEST(Processes, TimeInAGuestIsNeverChargedToTheHostsCode) {
  for (const UnwindMethod unwind : {UnwindMethod::none, UnwindMethod::frame_pointers}) {
    Replay replay({.unwind = unwind});
    replay.exec({}, "/qemu");
    // Both addresses are mapped in the host too.
    for (const auto& [mode, address] : {std::pair(PERF_RECORD_MISC_GUEST_USER, uint64_t{0x1010}),
                                        std::pair(PERF_RECORD_MISC_GUEST_KERNEL, kKernelStart)}) {
      std::string record = replay.writer.sample({}, {address});
      record.replace(offsetof(perf_event_header, misc), 2, bytes_of(static_cast<uint16_t>(mode)));
      replay.feed(record);
    }
    EXPECT_EQ(replay.collector.ledger().attributed, 2);
    EXPECT_EQ(replay.take(), (Folded{{"/qemu: [guest]+0", 2}}));
  }
}

TEST(Processes, SamplesInsideAnExecGoToTheNewProgram) {
  Replay replay;
  replay.exec({}, "/shell");
  replay.feed(replay.writer.comm({}, "tool", true));
  replay.sample({}, kKernelStart + 1);
  replay.map({}, 0x7000, "/tool");
  replay.map({}, 0x9000, "/ld.so");
  EXPECT_EQ(replay.take(), (Folded{{"/tool: kernel+1", 1}}));
}

TEST(Processes, AProcessEndsWithItsLastThread) {
  std::vector<int32_t> ended;
  Replay replay({}, {.on_exit = [&](int32_t pid) { ended.push_back(pid); }});
  replay.exec({}, "/app");
  replay.feed(replay.writer.fork({}, 1, 2));
  replay.feed(replay.writer.exit({1, 1}));
  replay.sample({1, 2, 60 * kSecondNs}, 0x1000);
  EXPECT_EQ(replay.take(), (Folded{{"/app: /app+0", 1}}));
  EXPECT_TRUE(ended.empty());
  replay.feed(replay.writer.exit({1, 2, 60 * kSecondNs}));
  replay.feed(replay.writer.exit({1, 2, 60 * kSecondNs}));
  EXPECT_EQ(ended, std::vector{1});
}

TEST(Processes, AnExecByAnotherThreadLeavesOnlyThatThread) {
  int endings = 0;
  Replay replay({}, {.on_exit = [&](int32_t) { ++endings; }});
  replay.exec({}, "/app");
  replay.feed(replay.writer.fork({}, 1, 2));
  replay.feed(replay.writer.exit({1, 1}));
  replay.exec({1, 1}, "/next");
  replay.feed(replay.writer.exit({1, 1}));
  EXPECT_EQ(endings, 1);
}

TEST(Processes, AReusedPidStartsAfresh) {
  Replay replay;
  replay.exec({1}, "/parent");
  replay.exec({2}, "/earlier");
  replay.map({2}, 0x5000, "/earlier.so");
  replay.feed(replay.writer.exit({2}));
  replay.feed(replay.writer.fork({1}, 2, 2));
  replay.sample({2, 2, 60 * kSecondNs}, 0x1000);
  replay.sample({2, 2, 60 * kSecondNs}, 0x5000);
  EXPECT_EQ(replay.take(), (Folded{{"/parent: /parent+0", 1}, {"/parent: [unknown]+0", 1}}));
}

TEST(Processes, EndedOnesAreForgottenWithTheirBinaries) {
  Replay replay;
  replay.exec({}, "/parent");
  for (int32_t pid = 2; pid < 3000; ++pid) {
    const SyntheticTask child{.pid = pid, .time_ns = pid * kSecondNs / 10};
    replay.feed(replay.writer.fork({.time_ns = child.time_ns}, pid, pid));
    replay.exec(child, "/child");
    replay.feed(replay.writer.exit(child));
    replay.sample(child, kKernelStart);
    replay.sample({.pid = pid + 100000, .time_ns = child.time_ns}, kKernelStart);
    ASSERT_LT(replay.collector.process_count(), 30);
  }
  EXPECT_EQ(replay.take()["/child: kernel+0"], 2998);
  replay.sample({.time_ns = 1000 * kSecondNs}, 0x1000);
  EXPECT_EQ(replay.system.binaries["/child"].use_count(), 1);
}

TEST(Processes, ThoseAlreadyRunningComeFromTheProvider) {
  Replay replay;
  replay.system.running[7] = {
      {{7, "server"}},
      {{{.start = RuntimeAddress(0x1000), .size = 0x1000}, "/low.so"},
       {{.start = RuntimeAddress(0x8000), .size = 0x1000}, "/server", true}}};
  replay.system.running[8] = {{{8, "kswapd0"}}};
  replay.sample({7}, 0x1004);
  replay.sample({8}, kKernelStart);
  replay.sample({0}, kKernelStart);
  EXPECT_EQ(
      replay.take(),
      (Folded{{"/server: /low.so+4", 1}, {"kswapd0: kernel+0", 1}, {"swapper: kernel+0", 1}}));
}

TEST(Processes, WithoutExecRecordsTheNameTellsTheProgram) {
  Replay replay;
  replay.feed(replay.writer.comm({}, "tool"));
  replay.map({}, 0x1000, "/lib/libc.so");
  replay.map({}, 0x8000, "/bin/tool");
  replay.sample({}, 0x1000);
  EXPECT_EQ(replay.take(), (Folded{{"/bin/tool: /lib/libc.so+0", 1}}));
}

TEST(Counting, EventsKeepTheirOwnSamplesAndWeights) {
  Replay replay;
  replay.exec({}, "/app");
  replay.feed(replay.writer.sample({}, {.address = 0x1000, .period = 10}), 0);
  replay.feed(replay.writer.sample({}, {.address = 0x1000, .period = 500}), 1);
  replay.feed(replay.writer.sample({}, {.address = 0x1000, .period = 30}), 0);
  const std::vector<Count> counts = replay.collector.take_batch().profile.counts;
  ASSERT_EQ(counts.size(), 2);
  EXPECT_EQ(std::tuple(counts[0].metric, counts[0].samples, counts[0].weight),
            std::tuple(0, 2, 40));
  EXPECT_EQ(std::tuple(counts[1].metric, counts[1].samples, counts[1].weight),
            std::tuple(1, 1, 500));
}

TEST(Counting, ARecalledSampleIsNotCharged) {
  Replay replay;
  replay.exec({}, "/app");
  std::atomic<bool> recalled = true;
  const Sample sample{.pid = 1, .tid = 1, .address = RuntimeAddress(0x1000), .recalled = &recalled};
  EXPECT_FALSE(replay.collector.add(sample));
  EXPECT_EQ(replay.collector.ledger(), Ledger());
  recalled = false;
  EXPECT_TRUE(replay.collector.add(sample));
  EXPECT_EQ(replay.take(), (Folded{{"/app: /app+0", 1}}));
}

TEST(Counting, EverySampleIsInTheLedger) {
  Replay replay({.image_filter = {"/wanted", "/wanted.so"}});
  replay.exec({1}, "/wanted");
  replay.exec({2}, "/other");
  replay.map({2}, 0x5000, "/wanted.so");
  for (const int32_t pid : {1, 2}) {
    for (const uint64_t address : {0x1000, 0x5000}) replay.sample({pid}, address);
  }
  replay.feed(replay.writer.lost({}, 40));
  replay.feed(replay.writer.throttle({}));
  replay.feed(replay.writer.sample({}, {}).substr(0, 20));
  const Ledger expected{.received = 45,
                        .attributed = 2,
                        .lost = {{loss::kNoMapping, 1},
                                 {loss::kFiltered, 1},
                                 {loss::kRingOverflow, 40},
                                 {loss::kMalformed, 1}},
                        .incidents = {{incident::kThrottled, 1}}};
  EXPECT_EQ(format_ledger(replay.collector.take_batch().ledger), format_ledger(expected));
}

TEST(Counting, AnonymousCodeGetsFineBucketsAndTellsTheHooks) {
  std::vector<std::string> told;
  Replay replay({},
                {.on_jit_dump = [&](const MappingRecord& dump) { told.emplace_back(dump.path); },
                 .on_anonymous_code = [&](int32_t pid,
                                          const auto&) { told.push_back(std::to_string(pid)); }});
  replay.collector.set_clock_offset(kSecondNs);
  replay.exec({9}, "/vm");
  replay.map({9}, 0x3000, "/tmp/jit-9.dump");
  replay.feed(replay.writer.mmap2({9}, {0x5000, 0x1000, "//anon", 0x5000}));
  for (const uint64_t address : {0x1000, 0x5008, 0x5008})
    replay.sample({9, 9, 13'500'000}, address);

  const Profile profile = replay.collector.take_batch().profile;
  EXPECT_EQ(fold(profile)["/vm: anon (tgid:9 range:0x5000-0x6000)+8"], 2);
  EXPECT_EQ(std::pair(profile.counts[0].begin_ns, profile.counts[0].span_ns),
            std::pair(1'010'000'000UL, 10'000'000UL));
  EXPECT_EQ(std::pair(profile.counts[1].begin_ns, profile.counts[1].span_ns),
            std::pair(1'013'000'000UL, 1'000'000UL));
  const auto region = profile.images[profile.frames[1].image].region;
  ASSERT_TRUE(region);
  EXPECT_EQ(std::pair(region->pid, region->start.value), std::pair(9, 0x5000UL));
  EXPECT_EQ(told, (std::vector<std::string>{"/tmp/jit-9.dump", "9"}));
  for (const char* name :
       {"[heap]", "/anon_hugepage (deleted)", "/dev/zero (deleted)", "[anon:v8]"}) {
    EXPECT_TRUE(is_anonymous_mapping(name)) << name;
  }
}

TEST(Stacks, TheSampledAddressIsNotRepeatedAndTheKernelJoinsTheUser) {
  Replay replay({.unwind = UnwindMethod::frame_pointers});
  replay.exec({}, "/a");
  for (int batch = 0; batch < 2; ++batch) {
    replay.sample({}, 0x1001, {kUserPart, 0x1001, 0x1002, 0x1003});
    replay.sample({}, 0x1001, {kUserPart, 0x1001, 0x1003});
    replay.sample({}, kKernelStart,
                  {kKernelPart, kKernelStart, kKernelStart + 9, kUserPart, 0x1001, 0x1003});
    EXPECT_EQ(replay.take(), (Folded{{"/a: /a+3;/a+2;/a+1", 1},
                                     {"/a: /a+3;/a+1", 1},
                                     {"/a: /a+3;/a+1;kernel+9;kernel+0", 1}}));
  }
}

TEST(Stacks, ThoseThatCannotBeFinishedAreMarkedWithTheCause) {
  Replay replay({.unwind = UnwindMethod::frame_pointers, .max_depth = 3});
  replay.exec({}, "/a");
  replay.sample({}, 0x1001, {kUserPart, 0x1001, 0xbad0000, 0x1003});
  replay.sample({}, 0x1002, {kUserPart, 0x1002});
  replay.sample({}, 0x1003, {kUserPart, 0x1003, 0x1004, 0x1005, 0x1006});
  replay.collector.shed_stacks(true);
  replay.sample({}, 0x1004, {kUserPart, 0x1004, 0x1005});
  const Batch batch = replay.collector.take_batch();
  EXPECT_EQ(fold(batch.profile), (Folded{{"/a: [truncated];/a+1", 1},
                                         {"/a: [truncated];/a+2", 1},
                                         {"/a: [truncated];/a+5;/a+4;/a+3", 1},
                                         {"/a: [truncated];/a+4", 1}}));
  EXPECT_EQ(
      batch.ledger.cut_stacks,
      (Ledger::Counters{
          {cut::kBadFrame, 1}, {cut::kNoUnwindInfo, 1}, {cut::kTooDeep, 1}, {cut::kOverload, 1}}));
}

TEST(Stacks, TheOldProgramsRegistersNameNoCallerInTheNewOne) {
  Replay replay({.unwind = UnwindMethod::frame_pointers});
  replay.exec({}, "/old");
  replay.exec({}, "/new");
  replay.sample({}, kKernelStart, {kKernelPart, kKernelStart, kUserPart, 0x1234});
  EXPECT_EQ(replay.take(), (Folded{{"/new: [truncated];kernel+0", 1}}));
}

TEST(Stacks, ANamelessKernelIsOneFrameWithNoAddress) {
  Replay replay({.unwind = UnwindMethod::frame_pointers});
  replay.system.kernel.binary = std::make_shared<Binary>(Image{ImageKind::kernel, kNoVmlinux});
  replay.sample({0}, kKernelStart + 5, {kKernelPart, kKernelStart + 5, kKernelStart + 9});
  EXPECT_EQ(replay.take(), (Folded{{"swapper: /no-vmlinux+0", 1}}));
}

TEST(Stacks, AStackCopyIsUnwoundThroughCodeWithFramePointers) {
  perf_event_attr attr = RecordWriter::usual_attr(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
  attr.sample_regs_user = 0b111000000;  // x86's bp, sp and ip
  attr.sample_stack_user = 64;
  Replay replay({.unwind = UnwindMethod::dwarf, .machine = Architecture::x86_64}, {}, attr);
  replay.exec({}, "/vm");
  replay.map({}, 0x5000, "//anon");
  replay.feed(
      replay.writer.sample({}, {.address = 0x5004,
                                .registers = {0x9010, 0x9000, 0x5004},
                                .stack = RecordWriter::pack(0UL, 0UL, 0x9030UL, 0x1008UL)}));
  EXPECT_EQ(replay.take(),
            (Folded{{"/vm: [truncated];/vm+8;anon (tgid:1 range:0x5000-0x6000)+4", 1}}));
}

}  // namespace
}  // namespace op::test
