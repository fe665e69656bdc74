#include <pugixml.hpp>

#include "tests/e2e/counting/counting.h"
#include "tests/support/fake_machine.h"

namespace op::test {
namespace {

std::string ophelp(const Words& arguments) {
  return run_ok(call("ophelp", arguments));
}

TEST(Ophelp, AnswersForAnotherCpu) {
  SKIP_UNLESS_X86();
  const std::pair<Words, const char*> cases[] = {
      {{"-c", "x86-64/hammer", "-r"}, "AMD64 processors\n"},
      {{"-c", "x86-64/hammer", "-d"}, "CPU_CLK_UNHALTED:100000:0:1:1\n"},
      {{"-c", "i386/skylake", "-d"}, "cpu_clk_unhalted:100000:0:1:1\n"},
      {{"-c", "x86-64/hammer", "data_cache_misses"}, "65\n"},
      {{"-c", "x86-64/hammer", "--callgraph", "8", "-e", "CPU_CLOCK", "DATA_CACHE_MISSES:500"},
       "1 0 \n"},
      {{"-c", "i386/haswell", "-u", "L2_RQSTS:10000:miss"}, "63\n"},
      {{"-c", "i386/haswell", "-E", "UOPS_ISSUED:10000:stall_cycles"}, "25165824\n"},
      {{"-c", "x86-64/hammer", "--encode", "DATA_CACHE_MISSES:500"},
       "DATA_CACHE_MISSES: type=4 config=0x41 period=500 kernel=1 user=1\n"},
      {{"-c", "i386/p4", "--encode", "BSQ_CACHE_REFERENCE:7500:0x100:0:1"},
       "BSQ_CACHE_REFERENCE: type=4 config=0x1202000f0003f000 period=7500 kernel=0 user=1\n"},
  };
  for (const auto& [arguments, answer] : cases) EXPECT_EQ(ophelp(arguments), answer);
}

TEST(Ophelp, GivesTheFixedErrorMessages) {
  SKIP_UNLESS_X86();
  const std::pair<Words, const char*> cases[] = {
      {{"-e"}, "No events given.\n"},
      {{"L2_RQST"}, "No such event \"L2_RQST\"\nDid you mean L2_RQSTS?"},
      {{"-e", "L2_RQST:500"}, "Cannot find event L2_RQST\nDid you mean L2_RQSTS?"},
      {{"-e", "L2_RQSTS:499"}, "Count 499 for event L2_RQSTS is below the minimum 500\n"},
      {{"-e", "CYCLES", "BRANCHES", "L2_RQSTS"},
       "Not enough hardware counters. Need 3 counters but only has 2.\n"},
      {{"-X", "-r"}, "only to the listing"},
      {{"-r", "CYCLES"}, "takes no event"},
      {{"--search=banana"}, "mentions \"banana\""},
  };
  for (auto [arguments, message] : cases) {
    arguments.insert(arguments.begin(), "--cpu-type=i386/core_2");
    EXPECT_THAT(run(call("ophelp", arguments)), FailsWith(message));
  }
}

TEST(Ophelp, ListsInOprofilesLayout) {
  SKIP_UNLESS_X86();
  const std::string listing = ophelp({"-c", "i386/haswell"});
  EXPECT_THAT(listing,
              ContainsRegex("^oprofile: available events for CPU type \"Intel Haswell "
                            "microarchitecture\"\n\nSee [^\n]+\n[^\n]+\n[^\n]+\n\nCPU_CLK_UNH"));
  EXPECT_THAT(listing, ContainsRegex("\nL1D: \\(counter: all\\)\n\t[^\n]+ \\(min count: 500\\)\n"
                                     "\tUnit masks \\(default 0x1\\)\n\t----------\n"
                                     "\t0x01: \\(name=REPLACEMENT\\) "));
  EXPECT_THAT(listing, ContainsRegex("\nCYCLE_ACTIVITY: [^\n]+\n\t[^\n]+\n"
                                     "\tUnit masks \\(default none\\)\n"));
  for (const std::string& line : split(listing, '\n')) {
    EXPECT_LE(line.size() + (line[0] == '\t' ? 7 : 0), 99) << line;
  }
  EXPECT_THAT(ophelp({"-c", "i386/haswell", "--search=Tlb"}),
              AllOf(HasSubstr("\nDTLB_LOAD_MISSES:"), Not(HasSubstr("\nL2_RQSTS:"))));
}

TEST(Ophelp, XmlFollowsItsSchemaForEveryCpu) {
  SKIP_UNLESS_INSTALLED("xmllint");
  const TempDir dir;
  Words check = {"xmllint", "--noout", "--schema", source_path("doc/ophelp.xsd")};
  const auto add = [&](const Words& arguments) {
    check.push_back(dir / fmt::format("{}.xml", check.size()));
    write_file(check.back(), ophelp(arguments));
  };
  add({"--xml"});
  EXPECT_THAT(read_file(check.back()), testing::StartsWith("<help_events schemaversion=\"2.0\">"));
  for (const std::string& line : split(ophelp({"--list-cpu-types"}), '\n')) {
    add({"-X", "-c", split(line, ' ').at(0)});
  }
  const Result result = run(check);
  EXPECT_EQ(result.status, 0) << result;
}

TEST(Ophelp, ListsOnlyWhatCountsHere) {
  SKIP_UNLESS_SAMPLING();
  const std::string listing = ophelp({});
  EXPECT_EQ(run_ok(call("opcontrol", {"--list-events"})), listing);
  EXPECT_EQ(listing.find("no PMU") == std::string::npos, kernel_counts_cycles());
  EXPECT_EQ(listing.find("\nCYCLES:") != std::string::npos, kernel_counts_cycles());
  pugi::xml_document document;
  ASSERT_TRUE(document.load_string(ophelp({"-X", "--search=fault"}).c_str()));
  for (const pugi::xml_node event : document.first_child().children("event")) {
    const std::string name = event.attribute("event_name").value();
    if (name.find(':') != std::string::npos) continue;  // a tracepoint
    EXPECT_THAT(run_ok(call("ocount", {"-b", "-e", name, "true"})), HasSubstr(name + ","));
  }
}

// perf carries Intel's own lists, and shows any CPU's if it finds a PMU in sysfs. The few
// differences are between revisions of those lists.
TEST(Ophelp, EncodingsAgreeWithIntelsListsInPerf) {
  SKIP_UNLESS_X86();
  SKIP_UNLESS_INSTALLED("perf");
  FakeMachine machine;
  machine.add_pmu("cpu", 4);
  machine.write_pmu_file("cpu/format/event", "config:0-7");
  for (const auto& [type, model] :
       {std::pair{"i386/skylake", "5E"}, {"i386/sapphirerapids", "8F"}}) {
    const std::string theirs =
        run({"perf", "list", "--details", "pmu"},
            {.environment = {"SYSFS_PATH=" + (machine.root() / "sys").string(),
                             fmt::format("PERF_CPUID=GenuineIntel-6-{}-1", model)}})
            .out;
    const auto published = [&](const std::string& name) -> std::optional<uint64_t> {
      const char* entry = strcasestr(theirs.c_str(), fmt::format("\n  {} ", name).c_str());
      const char* terms = entry != nullptr ? strstr(entry, " cpu/event=") : nullptr;
      if (terms == nullptr) return std::nullopt;
      const std::map<std::string, int> shifts = {{"event", 0}, {"umask", 8}, {"edge", 18},
                                                 {"any", 21},  {"inv", 23},  {"cmask", 24}};
      uint64_t config = 0;
      for (const std::string& term : split(std::string(terms + 5, strchr(terms + 5, '/')))) {
        const Words parts = split(term, '=');
        if (!shifts.contains(parts.at(0))) continue;
        config |= parse_decimal_or_hex(parts.at(1)).value() << shifts.at(parts[0]);
      }
      return config;
    };

    pugi::xml_document document;
    ASSERT_TRUE(document.load_string(ophelp({"-X", "-c", type}).c_str()));
    size_t compared = 0;
    Words different;
    for (const pugi::xpath_node& found : document.select_nodes("//unit_mask")) {
      const std::string event = found.parent().parent().attribute("event_name").value();
      const std::string mask = found.node().attribute("name").value();
      const auto config = published(fmt::format("{}.{}", event, mask));
      if (!config) continue;
      ++compared;
      const std::string ours = ophelp({"-c", type, "--encode", fmt::format("{}::{}", event, mask)});
      if (ours.find(fmt::format("config={:#x} ", *config)) == std::string::npos) {
        different.push_back(mask + " of " + ours);
      }
    }
    SKIP_UNLESS(compared != 0, toolchain, "this perf does not show its lists");
    EXPECT_LE(different.size(), compared / 50) << testing::PrintToString(different);
  }
}

}  // namespace
}  // namespace op::test
