#include "daemon/sources/kernel/sampling_plan.h"

#include <gmock/gmock.h>

#include "daemon/sources/kernel/duplicate_filter.h"
#include "libop/base/byte_reader.h"
#include "libop/perf/ring_buffer.h"
#include "tests/support/skip.h"

namespace op::test {
namespace {

using testing::HasSubstr;

class SamplingPlanTest : public testing::Test {
 protected:
  SamplingPlanTest() {
    settings_.scope = Scope::command;
    settings_.events = {{.name = "CYCLES",
                         .count = 100000,
                         .needs_pmu = true,
                         .is_clock = true,
                         .encodings = {{}}}};
  }
  SamplingPlan plan() { return {settings_, policy_, notify_}; }
  static perf_event_attr attr_of(const SamplingPlan& plan) {
    return plan.sampling_attr(plan.events()[0], plan.events()[0].event.encodings[0]);
  }
  // Fits a plan for stacks to the usual allowance, and gives the bytes that it locks.
  uint64_t fit(SamplingPlan& plan, size_t cpus, uint64_t limit) {
    const RingSizes sizes = plan.ring_sizes(cpus, cpus * policy_.locked_bytes_per_cpu + limit);
    plan.fit_to_rings(sizes.samples, notify_);
    return cpus * (sizes.samples + sizes.tracking + 2 * page_bytes());
  }

  RecorderSettings settings_;
  PerfPolicy policy_{.privileged = true};
  std::string notices_;
  Notify notify_ = [this](std::string_view line) { notices_ += line; };
};

TEST_F(SamplingPlanTest, CyclesFollowARateUnlessACountWasGiven) {
  EXPECT_TRUE(attr_of(plan()).freq);
  EXPECT_EQ(attr_of(plan()).sample_freq, 4140);  // before thinning
  EXPECT_EQ(plan().events()[0].rate_hz, 4000);
  settings_.events[0].count_given = true;
  EXPECT_EQ(attr_of(plan()).sample_period, 100000);
  EXPECT_EQ(attr_of(plan()).sample_type & PERF_SAMPLE_PERIOD, 0);
  settings_.frequency_hz = 100;
  EXPECT_THROW(plan(), Error);
}

TEST_F(SamplingPlanTest, GuestsAreSampledUnlessThePmuRefused) {
  EXPECT_FALSE(attr_of(plan()).exclude_guest);
  settings_.events[0].encodings[0].attr.exclude_guest = 1;
  EXPECT_TRUE(attr_of(plan()).exclude_guest);
}

TEST_F(SamplingPlanTest, PrecisionIsTriedAsItWillBeOpened) {
  SKIP_UNLESS_X86();
  settings_.precise = true;
  settings_.unwind = UnwindMethod::dwarf;
  perf_event_attr accepted{};
  const auto old_ibs = [&](Scope scope) -> TrialOpen {
    return [&accepted, scope](const perf_event_attr& attr) {
      if (attr.precise_ip > 2) return EOPNOTSUPP;
      if (scope != Scope::system || attr.exclude_guest) return EINVAL;
      accepted = attr;
      return 0;
    };
  };
  EXPECT_TRUE(attr_of({settings_, policy_, notify_, old_ibs}).precise_ip == 0);
  EXPECT_THAT(notices_, HasSubstr("no precise mode here without --system-wide"));

  settings_.scope = Scope::system;
  const perf_event_attr real = attr_of({settings_, policy_, notify_, old_ibs});
  EXPECT_TRUE(real.precise_ip == 2);
  EXPECT_EQ(bytes_of(real), bytes_of(accepted));
}

TEST_F(SamplingPlanTest, AnOrdinaryUserGetsUserSpaceAndIsTold) {
  policy_.privileged = false;
  settings_.unwind = UnwindMethod::frame_pointers;
  const perf_event_attr attr = attr_of(plan());
  EXPECT_TRUE(attr.exclude_kernel && attr.exclude_callchain_kernel);
  EXPECT_THAT(notices_, HasSubstr("user space only"));
  settings_.events[0].set_modes(true, false);
  EXPECT_THAT([&] { plan(); }, testing::ThrowsMessage<Error>(HasSubstr("perf_event_paranoid=1")));
}

TEST_F(SamplingPlanTest, RingsFitTheAllowanceAndOnlyADefaultRateGivesWay) {
  constexpr uint64_t kLimit = 8 << 20;
  settings_.unwind = UnwindMethod::dwarf;
  settings_.default_rate_hz = kLightRateHz;
  SamplingPlan small_machine = plan();
  EXPECT_LE(fit(small_machine, 2, kLimit), 2 * 516 * 1024 + kLimit);
  EXPECT_EQ(small_machine.events()[0].rate_hz, 1000);
  EXPECT_EQ(notices_, "");

  SamplingPlan large_machine = plan();
  EXPECT_LE(fit(large_machine, 64, kLimit), 64 * 516 * 1024 + kLimit);
  EXPECT_LT(large_machine.events()[0].rate_hz, 1000);
  EXPECT_THAT(notices_, HasSubstr("ulimit -l"));

  settings_.frequency_hz = 4000;
  SamplingPlan asked = plan();
  fit(asked, 64, kLimit);
  EXPECT_EQ(asked.events()[0].rate_hz, 4000);
}

TEST_F(SamplingPlanTest, BuffersAndWatershedsCanBeGivenInSamples) {
  settings_.ring_samples = 65536;
  settings_.watershed_samples = 1000;
  const uint64_t bytes = plan().ring_sizes(2, UINT64_MAX).samples;
  EXPECT_EQ(bytes, 4 << 20);
  EXPECT_EQ(plan().wakeup_bytes(bytes), bytes - 56000);
}

TEST(DuplicateFilter, AThreadWithTwoCopiesOfAnEventCountsOnce) {
  DuplicateFilter filter;
  EXPECT_TRUE(filter.accept({.tid = 5, .cpu = 0}, 0, 100));
  EXPECT_FALSE(filter.accept({.tid = 5, .cpu = 0}, 0, 200));
  EXPECT_TRUE(filter.accept({.tid = 5, .cpu = 0}, 0, 100));
  EXPECT_TRUE(filter.accept({.tid = 5, .cpu = 1}, 0, 201));
  EXPECT_TRUE(filter.accept({.tid = 5, .cpu = 0}, 1, 102));
  filter.forget(5);
  EXPECT_TRUE(filter.accept({.tid = 5, .cpu = 0}, 0, 200));
}

}  // namespace
}  // namespace op::test
