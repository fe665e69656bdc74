#include "libop/base/text.h"
#include "libop/events/cpu/cpu_table.h"
#include "libop/events/generic_events.h"
#include "libop/events/sources.h"
#include "libop/events/unit_masks.h"
#include "tests/unit/libop/events/event_checks.h"

namespace op::test {
namespace {

// Those of this architecture. The emulated machine's checks cover Arm's.
std::vector<CpuModel> native_models() {
  std::vector<CpuModel> models;
  for (const CpuTable& table : CpuTables::built_in().all()) {
    if (table.type.starts_with("arm/")) continue;
    for (const CpuTable::Model& model : table.models) models.push_back({&table, model.pmu});
  }
  return models;
}

// By name, and again in the form that opcontrol stores.
void expect_masks_select_themselves(const EventDefinition& definition) {
  for (const UnitMask& mask : definition.masks) {
    const std::vector<Encoding> own = definition.encode({mask});
    if (own.empty()) continue;  // it needs a further parameter, and is not listed
    const Event named = choose_unit_mask(definition, mask.name);
    const Event stored = choose_unit_mask(definition, split(named.full_spec(), ':').at(2));
    EXPECT_EQ(config_of(named), own[0].attr.config) << named.name << ":" << mask.name;
    EXPECT_EQ(config_of(stored), own[0].attr.config) << named.full_spec();
  }
}

TEST(Tables, EveryEventOfEveryModelEncodes) {
  SKIP_UNLESS_X86();
  for (const CpuModel& model : native_models()) {
    SCOPED_TRACE(model.table->type + " " + model.pmu);
    const EventSources sources(model);
    const std::vector<std::string> names = sources.names();
    EXPECT_GT(names.size(), pfm::has_pmu(model.pmu) ? 40 : 20);
    for (const std::string& name : names) {
      const auto definition = sources.find(name);
      ASSERT_TRUE(definition) << name;
      EXPECT_GE(definition->event.count, definition->event.min_count) << name;
      // libpfm4 lists it, but only the server model has it.
      if (model.pmu == "snb" && name == "MEM_LOAD_UOPS_LLC_MISS_RETIRED") continue;
      if (definition->needs_mask()) {
        EXPECT_THAT([&] { choose_unit_mask(*definition, ""); }, refuses_with("needs a unit mask"));
      } else {
        EXPECT_NO_THROW(choose_unit_mask(*definition, "")) << name;
      }
      expect_masks_select_themselves(*definition);
    }
  }
}

TEST(Tables, EveryCorrectionTakesEffect) {
  SKIP_UNLESS_X86();
  for (const CpuModel& model : native_models()) {
    if (!pfm::has_pmu(model.pmu)) continue;
    SCOPED_TRACE(model.table->type + " " + model.pmu);
    const EventSources sources(model);
    for (const CpuTable::Correction& right : model.table->corrections) {
      const std::vector<std::string> words = split(right.event, ':');
      if (words.size() == 2 && words[0] != model.pmu) continue;
      const Event event = choose_unit_mask(sources.find(words.back()).value(), right.mask);
      EXPECT_EQ(config_of(event), right.config) << right.event << ":" << right.mask;
      EXPECT_EQ(event.encodings[0].attr.config1, right.config1) << right.event << ":" << right.mask;
    }
  }
}

TEST(Tables, EveryCpuHasCyclesAndThePortableNames) {
  SKIP_UNLESS_X86();
  for (const CpuTable& table : CpuTables::built_in().all()) {
    if (!table.type.starts_with("i386/") && !table.type.starts_with("x86-64/")) continue;
    SCOPED_TRACE(table.type);
    const EventCatalog catalog = EventCatalog::for_cpu_type(table.type);
    const Event cycles = catalog.cycles_event(EventUse::sampling);
    EXPECT_TRUE(cycles.is_clock);
    if (!table.masks_are_bit_positions) {
      EXPECT_EQ(config_of(cycles), table.models[0].vendor == "AuthenticAMD" ? 0x76 : 0x3c);
    }
    for (const std::string& name : portable_event_names()) {
      EXPECT_EQ(catalog.resolve(name).name, name);
    }
  }
}

TEST(Tables, EncodingsAreThePublishedOnes) {
  SKIP_UNLESS_X86();
  const std::tuple<const char*, const char*, uint64_t> published[] = {
      {"i386/athlon", "RETIRED_INSNS", 0xc0},
      {"x86-64/hammer", "DATA_CACHE_MISSES:500", 0x41},
      {"x86-64/family10", "RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS", 0xc3},
      {"x86-64/zen2", "retired_instructions", 0xc0},
      {"x86-64/zen4", "IC_TAG_HIT_MISS:10000:0x18", 0x1'0000'188e},
      {"i386/p4", "BSQ_CACHE_REFERENCE:7500:0x100:0:1", 0x1202000f0003f000},
      {"i386/p4", "BSQ_CACHE_REFERENCE:7500:RD_2ndL_MISS", 0x1202000f0003f000},
      {"i386/core_2", "L2_RQSTS:500:0x7f", 0x7f2e},
      {"i386/ivybridge", "MOVE_ELIMINATION:100000:INT_ELIMINATED", 0x0158},
      {"i386/haswell", "INST_RETIRED_ANY_P", 0xc0},
      {"i386/haswell", "LLC_MISSES:10000:0x41", 0x412e},
      {"i386/haswell", "L2_RQSTS:10000:miss", 0x3f24},
      {"i386/haswell", "UOPS_ISSUED:100000:stall_cycles", 0x0180010e},
      {"i386/haswell", "OFFCORE_RESPONSE_0", 0x01b7},
      {"i386/skylake", "MEM_LOAD_RETIRED:10000:l3_miss", 0x20d1},
      {"i386/icelake", "L1D:10000:replacement", 0x0151},
      {"i386/sapphirerapids", "CYCLE_ACTIVITY:100000:STALLS_TOTAL", 0x040004a3},
      {"i386/sapphirerapids", "TOPDOWN:100000:BACKEND_BOUND_SLOTS", 0x02a4},
      // libpfm4 has these wrong.
      {"i386/atom", "BUS_TRANS_MEM::SELF", 0x406f},
      {"i386/atom", "CYCLES_DIV_BUSY", 0x0114},
      {"i386/atom", "L1D_CACHE::LD", 0xa140},
      {"i386/sandybridge", "L3_LAT_CACHE::MISS", 0x412e},
      {"i386/haswell", "L2_RQSTS::DEMAND_DATA_RD_HIT", 0xc124},
      {"i386/broadwell", "L2_RQSTS::L2_PF_MISS", 0x3024},
      {"i386/skylake", "UOPS_RETIRED::STALL_CYCLES", 0x018002c2},
      {"i386/skylake", "UOPS_RETIRED::TOTAL_CYCLES", 0x108002c2},
      {"i386/knightslanding", "PAGE_WALKS::D_SIDE_WALKS", 0x040105},
      {"i386/icelake", "MEM_LOAD_MISC_RETIRED::UC", 0x04d4},
      {"i386/sapphirerapids", "ARITH::IDIV_ACTIVE", 0x010008b0},
      {"i386/sapphirerapids", "ARITH::8", 0x010008b0},
      // Numbers that scripts and settings hold from before a correction.
      {"i386/atom", "BUS_TRANS_MEM::0x70", 0x706f},
      {"i386/haswell", "L2_RQSTS::0x41", 0x4124},
      {"i386/arch_perfmon", "BR_MISS_PRED_RETIRED", 0xc5},
  };
  for (const auto& [type, spec, config] : published) {
    const Event event = event_on(type, spec);
    EXPECT_EQ(event.encodings.at(0).attr.type, PERF_TYPE_RAW) << type << " " << spec;
    EXPECT_EQ(config_of(event), config) << type << " " << spec;
    // opcontrol stores this form.
    EXPECT_EQ(config_of(event_on(type, event.full_spec())), config) << event.full_spec();
  }
}

TEST(Tables, AmxBusyNeedsNoSecondRegister) {
  SKIP_UNLESS_X86();
  const Event event = event_on("i386/sapphirerapids", "EXE::AMX_BUSY");
  EXPECT_EQ(config_of(event), 0x02b7);
  EXPECT_EQ(event.encodings.at(0).attr.config1, 0);
}

TEST(Tables, ABareNameCountsWhatItSays) {
  SKIP_UNLESS_X86();
  const std::tuple<const char*, const char*, uint64_t> published[] = {
      {"i386/haswell", "DTLB_LOAD_MISSES", 0x0108},
      {"i386/haswell", "L2_RQSTS", 0xff24},
      {"i386/haswell", "MACHINE_CLEARS", 0x010401c3},
      {"i386/skylake", "FP_ARITH", 0xffc7},
      {"i386/skylake", "UOPS_EXECUTED", 0x01b1},
      {"i386/tremont", "ITLB_MISSES", 0x0685},
      {"i386/icelake", "DTLB_LOAD_MISSES", 0x0e08},
      {"i386/icelake", "DTLB_STORE_MISSES:10000:0", 0x0e49},
      {"i386/icelake", "ITLB_MISSES", 0x0e85},
      {"i386/icelake", "UOPS_EXECUTED", 0x01b1},
      {"i386/icelake", "FP_ARITH", 0xffc7},
      {"i386/icelake", "BR_MISP_RETIRED", 0x00c5},
      {"i386/sapphirerapids", "DTLB_LOAD_MISSES", 0x0e12},
      {"i386/sapphirerapids", "ITLB_MISSES", 0x0e11},
      {"i386/sapphirerapids", "UOPS_EXECUTED", 0x01b1},
      {"i386/sapphirerapids", "UOPS_RETIRED", 0x02c2},
      {"x86-64/zen3", "L1_DTLB_MISS", 0xff45},
      {"x86-64/zen4", "RETIRED_FP_OPS_BY_TYPE", 0xff0a},
      {"x86-64/zen4", "PACKED_FP_OPS_RETIRED", 0xff0c},
  };
  for (const auto& [type, spec, config] : published) {
    const Event event = event_on(type, spec);
    EXPECT_EQ(config_of(event), config) << type << " " << spec;
    EXPECT_EQ(config_of(event_on(type, event.full_spec())), config) << event.full_spec();
  }
}

TEST(Tables, ANameThatSaysTooLittleAsksForAMask) {
  SKIP_UNLESS_X86();
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"i386/core_i7", "BR_MISP_RETIRED", "NEAR_CALL"},
      {"i386/skylake", "MEM_LOAD_RETIRED", "L3_MISS (0x20)"},
      {"i386/icelake", "MEM_LOAD_RETIRED:10000:0", "L1_HIT"},
      {"i386/icelake", "L2_RQSTS", "ALL_DEMAND_MISS"},
      {"i386/sapphirerapids", "CYCLE_ACTIVITY", "STALLS_TOTAL"},
      {"x86-64/zen4", "DISPATCH_STALLS_1", "BE_STALLS"},
  };
  for (const auto& [type, spec, mask] : cases) {
    const auto resolve = [type = type, spec = spec] { event_on(type, spec); };
    EXPECT_THAT(resolve, refuses_with("needs a unit mask", mask));
  }
}

TEST(Tables, MasksThatAreNumbersAreNotOred) {
  SKIP_UNLESS_X86();
  // 1 | 2 would count multiplications.
  EXPECT_THAT([] { event_on("x86-64/zen4", "RETIRED_FP_OPS_BY_TYPE::SCALAR_ADD+SCALAR_SUB"); },
              refuses_with("that combination"));
  EXPECT_EQ(config_of(event_on("x86-64/zen4", "RETIRED_FP_OPS_BY_TYPE::SCALAR_MUL+VECTOR_MUL")),
            0x330a);
}

TEST(Tables, RecogniseTheMostSpecificModel) {
  const std::tuple<CpuSignature, const char*, const char*> cases[] = {
      {{"GenuineIntel", 15, 2}, "i386/p4", "netburst"},
      {{"GenuineIntel", 6, 0x3f}, "i386/haswell", "hsw_ep"},
      {{"GenuineIntel", 6, 0x55, 4}, "i386/skylake", "skx"},
      {{"GenuineIntel", 6, 0x55, 7}, "i386/skylake", "clx"},
      {{"GenuineIntel", 6, 0x8f}, "i386/sapphirerapids", "spr"},
      {{"GenuineIntel", 18, 1}, "i386/arch_perfmon", ""},
      {{"AuthenticAMD", 15, 33}, "x86-64/hammer", "amd64_k8_reve"},
      {{"AuthenticAMD", 23, 0x31}, "x86-64/zen2", "amd64_fam17h_zen2"},
      {{"AuthenticAMD", 25, 0x21}, "x86-64/zen3", "amd64_fam19h_zen3"},
      {{"AuthenticAMD", 25, 0x61}, "x86-64/zen4", "amd64_fam19h_zen4"},
      {{"AuthenticAMD", 26, 2}, "x86-64/zen5", "amd64_fam1ah_zen5"},
      {{"AuthenticAMD", 27, 2}, "x86-64/generic", ""},
      {{"GenuineIntel", 6, 0xb7}, "i386/alderlake", "adl_glc"},
      {{"GenuineIntel", 6, 0xbe}, "i386/gracemont", "adl_grt"},
      {{"GenuineIntel", 6, 0xad}, "i386/graniterapids", "gnr"},
      {{"0x41", 0, 0xd05}, "arm/armv8-ca55", "arm_ac55"},
      {{"0x41", 0, 0xd08}, "arm/armv8-ca72", "arm_ac72"},
      {{"0x41", 0, 0xd0b}, "arm/armv8-ca76", "arm_ac76"},
      {{"0x41", 0, 0xd84}, "arm/armv9-neoverse-v3", "arm_v3"},
      {{"0x41", 0, 0xd8e}, "arm/armv9-neoverse-n3", "arm_n3"},
      {{"0x41", 0, 0xd0c}, "arm/armv8-neoverse-n1", "arm_n1"},
      {{"0x61", 0, 0x22}, "arm/armv8-generic", ""},
      {{"CentaurHauls", 7, 59}, "generic/unknown", ""},
      {{}, "generic/unknown", ""},
  };
  for (const auto& [signature, type, pmu] : cases) {
    const CpuModel model = CpuTables::built_in().recognise(signature);
    EXPECT_EQ(model.table->type, type);
    EXPECT_EQ(model.pmu, pmu);
  }
  const CpuSignature raptor_lake{"GenuineIntel", 6, 0xb7};
  EXPECT_EQ(CpuTables::built_in().recognise(raptor_lake, "cpu_core").pmu, "adl_glc");
  EXPECT_EQ(CpuTables::built_in().recognise(raptor_lake, "cpu_atom").pmu, "adl_grt");
}

TEST(Tables, OwnLinesWinOverAGroups) {
  const CpuTables tables(
      "group g\n cycles A\n counters 2\n count * 10 1\n"
      "cpu x/y\n name X Y\n model - *\n counters 4\n count B 20 2\n like g\n");
  const CpuTable& table = *tables.by_type("X/Y").table;
  EXPECT_EQ(table.name, "X Y");
  EXPECT_EQ(table.cycles, "A");
  EXPECT_EQ(table.counters, 4);
  EXPECT_EQ(table.counts.at(0).pattern, "B");
  EXPECT_EQ(table.counts.at(1).pattern, "*");
}

TEST(Tables, AMalformedLineIsNamed) {
  for (const std::string line :
       {"colour blue", "counters 0", "like nothing", "model - * 3-1", "code A B zero"}) {
    EXPECT_THAT([&] { return CpuTables("cpu x\n" + line); }, refuses_with("bad event table", line));
  }
  EXPECT_THAT([] { return CpuTables("cpu x\nname X"); }, refuses_with("table x", "needs name"));
}

}  // namespace
}  // namespace op::test
