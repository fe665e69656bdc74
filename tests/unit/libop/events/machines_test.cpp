#include "libop/events/listing.h"
#include "libop/events/sources.h"
#include "tests/unit/libop/events/event_checks.h"

namespace op::test {
namespace {

class Machines : public testing::Test {
 protected:
  EventCatalog catalog() const {
    return EventCatalog(
        std::make_unique<EventSources>(machine_.root(), [this] { return detected_; }));
  }

  void add_arm_pmu(const std::string& name, int type, const std::string& cpus,
                   const std::vector<int>& codes) {
    machine_.add_pmu(name, type, cpus);
    machine_.write_pmu_file(name + "/format/event", "config:0-15");
    for (const int code : codes) {
      machine_.write_pmu_file(fmt::format("{}/events/e{}", name, code),
                              fmt::format("event={:#06x}", code));
    }
  }

  Event select(const std::vector<std::string>& lists, const TrialOpen& trial) {
    const auto keep = [this](std::string_view notice) { notices_.emplace_back(notice); };
    return catalog().select(lists, EventUse::sampling, trial, keep).at(0);
  }

  FakeMachine machine_;
  std::vector<pfm::DetectedPmu> detected_;  // what libpfm4 would find there
  std::vector<std::string> notices_;
};

MATCHER_P3(IsOpenedAs, type, config, cpus, "") {
  return arg.attr.type == static_cast<uint32_t>(type) &&
         arg.attr.config == static_cast<uint64_t>(config) && arg.cpus == cpus;
}

TEST_F(Machines, WithoutAPmuTheDefaultIsTheTimerAndSaysSo) {
  machine_.add_x86_cpu("AuthenticAMD", 15, 33);
  EXPECT_EQ(select({}, opens_only_software).name, "CPU_CLOCK");
  EXPECT_THAT(notices_, ElementsAre(HasSubstr("using the CPU_CLOCK timer")));
  EXPECT_THAT([&] { select({"INSTRUCTIONS"}, opens_only_software); },
              refuses_with("cannot sample INSTRUCTIONS", "no hardware performance", "CPU_CLOCK"));
  const std::string listing = list_events(catalog(), opens_only_software);
  EXPECT_THAT(listing, AllOf(HasSubstr("no PMU"), HasSubstr("\nCPU_CLOCK:")));
  EXPECT_THAT(listing, testing::Not(HasSubstr("\nCYCLES:")));
}

TEST_F(Machines, WithAPmuTheDefaultIsTheCpusOwnCycles) {
  SKIP_UNLESS_X86();
  machine_.add_x86_cpu("GenuineIntel", 6, 0x3c);
  machine_.add_pmu("cpu", 4);
  EXPECT_EQ(select({"default"}, opens_anything).full_spec(), "CPU_CLK_UNHALTED:100000:0:1:1");
  EXPECT_THAT(notices_, testing::IsEmpty());
  EXPECT_THAT([&] { select({"L1D_MISSES"}, opens_only_software); },
              refuses_with("does not have it", "CPU_CLOCK"));
  EXPECT_THAT([&] { select({"CYCLES"}, [](const auto&) { return EOPNOTSUPP; }); },
              refuses_with("cannot interrupt", "CPU_CLOCK"));
}

TEST_F(Machines, LackOfPermissionIsNotTakenForLackOfCounters) {
  machine_.add_pmu("cpu", 4);
  const auto user_only = [](const perf_event_attr& attr) {
    return attr.exclude_kernel ? 0 : EACCES;
  };
  EXPECT_EQ(select({}, user_only).name, "CYCLES");
  EXPECT_EQ(select({}, [](const auto&) { return EACCES; }).name, "CYCLES");
}

TEST_F(Machines, AHybridCpuOpensEachCoreTypeOnItsOwnCpus) {
  SKIP_UNLESS_X86();
  machine_.become_alder_lake();
  const std::vector large{0, 1};
  const std::vector small{2, 3};
  EXPECT_THAT(select({}, opens_anything).encodings,
              ElementsAre(IsOpenedAs(4, 0x3c, large), IsOpenedAs(10, 0x3c, small)));
  EXPECT_THAT(catalog().resolve("r01c2").encodings,
              ElementsAre(IsOpenedAs(4, 0x1c2, large), IsOpenedAs(10, 0x1c2, small)));
  // A generic event names its PMU in the upper half of its code.
  EXPECT_THAT(catalog().resolve("INSTRUCTIONS").encodings,
              ElementsAre(IsOpenedAs(PERF_TYPE_HARDWARE, 0x4'0000'0001, large),
                          IsOpenedAs(PERF_TYPE_HARDWARE, 0xa'0000'0001, small)));
  EXPECT_EQ(catalog().resolve("CPU_CLOCK").encodings.size(), 1);
}

TEST_F(Machines, BigAndLittleArmCoresGetTheArchitecturesCodes) {
  machine_.add_arm_cpu(0xd05);
  machine_.add_arm_cpu(0xd0b);
  machine_.add_pmu("armv8_cortex_a55", 8, "0");
  machine_.add_pmu("armv8_cortex_a76", 9, "1");
  EXPECT_THAT(
      select({}, opens_anything).encodings,
      ElementsAre(IsOpenedAs(8, 0x11, std::vector{0}), IsOpenedAs(9, 0x11, std::vector{1})));
}

TEST_F(Machines, ACpuThatNoTableKnowsGetsWhatLibpfmFinds) {
  SKIP_UNLESS_X86();
  machine_.add_x86_cpu("GenuineIntel", 30, 1);
  machine_.add_pmu("cpu", 4);
  EXPECT_THAT([&] { catalog().resolve("UOPS_ISSUED"); }, refuses_with("Cannot find event"));
  detected_ = {{"spr", 4}};
  EXPECT_EQ(config_of(catalog().resolve("UOPS_ISSUED")), 0x01ae);
  EXPECT_EQ(config_of(catalog().resolve("BR_INST_RETIRED::NEAR_CALL")), 0x02c4);
  EXPECT_EQ(config_of(select({}, opens_anything)), 0x3c);
  // Two candidates for one kind of core are no answer.
  detected_.push_back({"tmt", 4});
  EXPECT_THAT([&] { catalog().resolve("UOPS_ISSUED"); }, refuses_with("Cannot find event"));
}

TEST_F(Machines, EachCoreTypeHasItsOwnCodesMasksAndDefault) {
  SKIP_UNLESS_X86();
  for (int cpu = 0; cpu < 2; ++cpu) machine_.add_x86_cpu("GenuineIntel", 30, 1);
  machine_.add_pmu("cpu_core", 4, "0");
  machine_.add_pmu("cpu_atom", 10, "1");
  detected_ = {{"tmt", 10}, {"spr", 4}};
  const std::vector large{0};
  const std::vector small{1};
  const Event bare = select({"DTLB_LOAD_MISSES"}, opens_anything);
  const auto both = ElementsAre(IsOpenedAs(4, 0x0e12, large), IsOpenedAs(10, 0x0608, small));
  EXPECT_THAT(bare.encodings, both);
  EXPECT_THAT(catalog().resolve(bare.full_spec()).encodings, both);
  EXPECT_THAT(select({"DTLB_LOAD_MISSES::WALK_COMPLETED_4K"}, opens_anything).encodings,
              ElementsAre(IsOpenedAs(4, 0x0212, large), IsOpenedAs(10, 0x0208, small)));
  EXPECT_THAT(notices_, testing::IsEmpty());

  EXPECT_THAT(select({"CPU_CLK_UNHALTED::REF"}, opens_anything).encodings,
              ElementsAre(IsOpenedAs(10, 0x013c, small)));
  EXPECT_THAT(notices_, ElementsAre(HasSubstr("is not counted on the cpu_core cores")));
}

TEST_F(Machines, AlderLakeHasNativeEventsIfLibpfmHas) {
  SKIP_UNLESS_X86();
  machine_.become_alder_lake();
  EXPECT_EQ(catalog().resolve("INST_RETIRED").encodings.size(), 2);
  if (pfm::has_pmu("adl_glc")) {
    EXPECT_THAT(catalog().resolve("DTLB_STORE_MISSES").encodings,
                ElementsAre(IsOpenedAs(4, 0x0e13, (std::vector{0, 1})),
                            IsOpenedAs(10, 0x0e49, (std::vector{2, 3}))));
  } else {
    EXPECT_THAT([&] { catalog().resolve("TOPDOWN"); }, refuses_with("libpfm4", "a newer one"));
    EXPECT_THAT(list_events(catalog(), opens_anything), HasSubstr("a newer one"));
  }
}

TEST_F(Machines, AnArmCodeThatTheCoreLacksIsRefused) {
  machine_.add_arm_cpu(0xfff);
  add_arm_pmu("armv8_pmuv3_0", 8, "0", {0x08, 0x11});
  EXPECT_EQ(config_of(select({"r08"}, opens_anything)), 0x08);
  EXPECT_THAT(notices_, testing::IsEmpty());
  for (const char* spec : {"r2a", "armv8_pmuv3_0/event=0x2a/"}) {
    EXPECT_THAT([&] { select({spec}, opens_anything); }, refuses_with("does not have it"));
  }
  // The kernel never lists a vendor's own codes, and an old one does not list the later ones.
  select({"rc0", "r4004"}, opens_anything);
  const auto is_doubt = HasSubstr("0 may mean that it lacks it");
  EXPECT_THAT(notices_, ElementsAre(is_doubt, is_doubt));
  machine_.write_pmu_file("armv8_pmuv3_0/caps/slots", "0x00000000");
  EXPECT_THAT([&] { select({"r4004"}, opens_anything); }, refuses_with("does not have it"));
}

TEST_F(Machines, AnArmCodeIsOpenedOnlyOnTheCoresThatHaveIt) {
  machine_.add_arm_cpu(0xd05);
  machine_.add_arm_cpu(0xd0b);
  add_arm_pmu("armv8_cortex_a55", 8, "0", {0x11});
  add_arm_pmu("armv8_cortex_a76", 9, "1", {0x11, 0x2a});
  EXPECT_THAT(select({"r2a"}, opens_anything).encodings,
              ElementsAre(IsOpenedAs(9, 0x2a, std::vector{1})));
  EXPECT_THAT(notices_, ElementsAre("r2a is not counted on the armv8_cortex_a55 cores."));
}

TEST_F(Machines, GuestsAreLeftOutOnlyWhereThePmuInsists) {
  machine_.add_pmu("apple_firestorm_pmu", 8, "0");
  const auto apple = [](const perf_event_attr& attr) {
    return attr.exclude_guest ? 0 : EOPNOTSUPP;
  };
  EXPECT_FALSE(select({}, opens_anything).encodings.at(0).attr.exclude_guest);
  EXPECT_TRUE(select({}, apple).encodings.at(0).attr.exclude_guest);
  const auto counted = catalog().select({"INSTRUCTIONS"}, EventUse::counting, apple, {});
  EXPECT_TRUE(counted.at(0).encodings.at(0).attr.exclude_guest);
  EXPECT_THAT(list_events(catalog(), apple), HasSubstr("\nCYCLES:"));
  EXPECT_THAT(notices_, testing::IsEmpty());
}

TEST_F(Machines, IbsThatRefusesATaskNamesTheWholeSystem) {
  machine_.add_pmu("ibs_op", 11);
  EXPECT_THAT(select({"ibs_op//"}, opens_anything).encodings,
              ElementsAre(IsOpenedAs(11, 0, std::vector<int>{})));
  EXPECT_THAT([&] { select({"ibs_op//"}, [](const auto&) { return EINVAL; }); },
              refuses_with("only for the whole system"));
}

TEST_F(Machines, SysfsGivesAScaleAndAUnit) {
  machine_.add_pmu("power", 9);
  machine_.write_pmu_file("power/cpumask", "0");
  machine_.write_pmu_file("power/format/event", "config:0-7");
  machine_.write_pmu_file("power/events/energy-pkg", "event=0x02");
  machine_.write_pmu_file("power/events/energy-pkg.scale", "2.3283064365386962890625e-10");
  machine_.write_pmu_file("power/events/energy-pkg.unit", "Joules");
  const Event event = catalog().resolve("power/energy-pkg/", EventUse::counting);
  EXPECT_EQ(event.scale, 0x1p-32);
  EXPECT_EQ(event.scaled_unit, "Joules");
  EXPECT_THAT([&] { select({"energy-pkg"}, [](const auto&) { return EINVAL; }); },
              refuses_with("can only be counted"));
}

TEST_F(Machines, SysfsEventsFollowTheirFormatFiles) {
  machine_.add_pmu("cpu", 4);
  machine_.write_pmu_file("cpu/format/event", "config:0-7,32-35");
  machine_.write_pmu_file("cpu/format/umask", "config:8-15");
  machine_.write_pmu_file("cpu/format/ldlat", "config1:0-15");
  machine_.write_pmu_file("cpu/events/mem-loads", "event=0x1cd,umask=0x1,ldlat=3");
  EXPECT_EQ(config_of(catalog().resolve("cpu/mem-loads/")), 0x1'0000'01cd);
  EXPECT_EQ(catalog().resolve("MEM-LOADS:5000").encodings.at(0).attr.config1, 3);
  const auto two = catalog().resolve_all({"cpu/event=0x3c,umask=1/:u,faults"}, EventUse::counting);
  EXPECT_EQ(config_of(two.at(0)), 0x13c);
  EXPECT_EQ(two.at(1).name, "PAGE_FAULTS");
  EXPECT_THAT([&] { catalog().resolve("cpu/umask=0x100/"); }, refuses_with("not fit", "format"));
}

TEST_F(Machines, TracepointsNeedTracefs) {
  const auto misspelt = [&] { catalog().resolve("sched:sched_swich"); };
  EXPECT_THAT(misspelt, refuses_with("Cannot find event", "tracefs"));
  machine_.write("sys/kernel/tracing/events/sched/sched_switch/id", "316");
  EXPECT_THAT(misspelt, refuses_with("Cannot find event", "Did you mean sched:sched_switch?"));
  const Event event = catalog().resolve("sched:sched_switch:10");
  EXPECT_THAT(event.encodings,
              ElementsAre(IsOpenedAs(PERF_TYPE_TRACEPOINT, 316, std::vector<int>{})));
  EXPECT_EQ(event.count, 10);
}

TEST_F(Machines, PreciseSamplingTakesTheBestLevelOfEachCoreType) {
  SKIP_UNLESS_X86();
  machine_.become_alder_lake();
  Event cycles = select({}, opens_anything);
  EXPECT_TRUE(request_least_skid(cycles, [](const perf_event_attr& attr) {
    return attr.precise_ip <= (attr.type == 4 ? 3 : 2) ? 0 : EOPNOTSUPP;
  }));
  EXPECT_TRUE(cycles.encodings.at(0).attr.precise_ip == 3);
  EXPECT_TRUE(cycles.encodings.at(1).attr.precise_ip == 2);
  EXPECT_FALSE(request_least_skid(cycles, [](const auto&) { return EOPNOTSUPP; }));
  Event timer = catalog().resolve("CPU_CLOCK");
  EXPECT_FALSE(request_least_skid(timer, opens_anything));
}

}  // namespace
}  // namespace op::test
