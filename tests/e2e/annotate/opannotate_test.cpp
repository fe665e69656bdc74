#include <absl/strings/str_replace.h>

#include <chrono>

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "tests/e2e/annotate/planted_session.h"
#include "tests/e2e/annotate/terminal.h"

namespace op::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Opannotate : public PlantedSession {
 protected:
  std::string annotate(const Words& arguments) const { return output_of("opannotate", arguments); }

  void expect_lines_as_addr2line(const std::string& addr2line) {
    const std::vector<Planted> samples = on_every_instruction();
    plant(samples);
    Words command = {addr2line, "-e", program_};
    for (const Planted& planted : samples)
      command.push_back(fmt::format("{:#x}", planted.stack[0]));
    const Words places = split(run_ok(command), '\n');
    std::map<uint64_t, uint64_t> expected;
    for (size_t i = 0; i < samples.size(); ++i) {
      const uint64_t line = std::strtoull(&places.at(i)[places[i].rfind(':') + 1], nullptr, 10);
      if (places[i].starts_with(source_) && line != 0) expected[line] += samples[i].samples;
    }
    std::map<uint64_t, uint64_t> shown;
    const auto lines = margin_lines(annotate({"-s", "--include-file=annotated.c"}));
    for (size_t i = 0; i < lines.size(); ++i) {
      if (lines[i].samples != 0) shown[i + 1] = lines[i].samples;
    }
    EXPECT_GE(expected.size(), 8U);
    EXPECT_EQ(shown, expected);
  }

  void expect_assembly_as_objdump(const Words& ours, const Words& theirs) {
    std::map<uint64_t, uint64_t> planted;
    for (const Planted& entry : on_every_instruction()) planted[entry.stack[0]] = entry.samples;
    std::map<std::string, uint64_t> expected;
    for (const char* function : {"main", "descend", "leaf"}) {
      for (const auto& entry : instructions(function, theirs))
        expected[entry.line] = planted[entry.address];
    }
    std::map<std::string, uint64_t> shown;
    for (const MarginLine& line : margin_lines(annotate(ours))) {
      if (line.text.find(":\t") != std::string::npos) shown[line.text] = line.samples;
    }
    EXPECT_EQ(shown, expected);
  }
};

TEST_F(Opannotate, LinesAgreeWithAddr2lineForGcc) {
  for (const char* version : {"-gdwarf-4", "-gdwarf-5"}) {
    SCOPED_TRACE(version);
    build({version});
    expect_lines_as_addr2line("addr2line");
  }
}

// GNU addr2line 2.40 misnames the files of both.
TEST_F(Opannotate, LinesAgreeWithAddr2lineForLtoAndSplitDwarf) {
  SKIP_UNLESS_INSTALLED("llvm-addr2line");
  for (const char* flag : {"-flto", "-gsplit-dwarf"}) {
    SCOPED_TRACE(flag);
    build({"-g", "-fno-ipa-cp", flag});
    expect_lines_as_addr2line("llvm-addr2line");
  }
}

TEST_F(Opannotate, LinesAgreeWithAddr2lineForClang) {
  SKIP_UNLESS_INSTALLED("clang");
  SKIP_UNLESS_INSTALLED("llvm-addr2line");
  build({"-g"}, "clang");
  expect_lines_as_addr2line("llvm-addr2line");
}

TEST_F(Opannotate, AssemblyAgreesWithObjdump) {
  build();
  plant(on_every_instruction());
  expect_assembly_as_objdump({"-a"}, {});
  expect_assembly_as_objdump({"-sa"}, {});
#ifdef __x86_64__
  expect_assembly_as_objdump({"-a", "--intel"}, {"-Mintel"});
  expect_assembly_as_objdump({"-a", "--objdump-params=-M suffix -l"}, {"-Msuffix"});
#endif
}

TEST_F(Opannotate, ASeparateDebugFileAnnotatesTheSame) {
  build();
  plant(on_every_instruction());
  const std::string source = annotate({"-s"});
  const std::string assembly = annotate({"-sa"});
  run_ok({"objcopy", "--only-keep-debug", program_, program_ + ".debug"});
  run_ok({"objcopy", "--strip-all", "--add-gnu-debuglink=" + program_ + ".debug", program_});
  EXPECT_EQ(annotate({"-s"}), source);
  EXPECT_EQ(annotate({"-sa"}), assembly);
}

TEST_F(Opannotate, AStrippedProgramHasAssemblyButNoSource) {
  build();
  plant(with_stacks());
  run_ok({"strip", program_});
  const Result assembly = run_tool("opannotate", {"-a"});
  EXPECT_EQ(assembly.status, 0);
  EXPECT_EQ(samples_on(assembly.out, "mul"), 100U);
  EXPECT_THAT(assembly.out, HasSubstr("<fn_0x"));

  const Result source = run_tool("opannotate", {"-s"});
  EXPECT_EQ(source.status, 1);
  EXPECT_EQ(source.out, "");
  EXPECT_THAT(source.err, HasSubstr("built with -g"));
}

TEST_F(Opannotate, KernelCodeComesFromItsVmlinuxAndIsArchived) {
  // As on Arm, _text lies in a section before .text.
  write_file(source_,
             read_file(source_) + R"(__asm__(".section .init; .globl _text; _text: nop; .text");)");
  program_ = dir_ / "bin/vmlinux";
  image_ = {ImageKind::kernel, "/proc/kallsyms"};
  build();
  const DumpedInstruction hot = instructions("leaf").at(2);
  plant({{{hot.address - instructions("_text").at(0).address}, 40}});
  const Result without = run_tool("opannotate", {"-a"});
  EXPECT_EQ(without.status, 1);
  EXPECT_THAT(without.err, HasSubstr("vmlinux"));
  EXPECT_EQ(samples_on(annotate({"-sa", "-p", "bin"}), hot.line), 40U);

  EXPECT_THAT(run_tool("oparchive", {"-o", "archive", "-p", "bin"}).err,
              testing::StartsWith("The archive reveals"));
  std::filesystem::remove(program_);
  EXPECT_EQ(samples_on(annotate({"-sa", "archive:archive"}), hot.line), 40U);
}

TEST_F(Opannotate, ModuleCodeComesFromItsKoAndIsArchived) {
  program_ = dir_ / "bin/my-driver.ko";
  image_ = {ImageKind::module, "/my_driver"};
  run_ok({"gcc", "-O2", "-g", "-r", "-Wl,--build-id", source_, "-o", program_});
  const DumpedInstruction hot = instructions("leaf").at(2);
  plant({{{hot.address}, 40}});
  EXPECT_EQ(samples_on(annotate({"-sa", "-p", "bin"}), hot.line), 40U);

  EXPECT_THAT(run_tool("oparchive", {"-o", "archive", "-p", "bin"}).err,
              testing::StartsWith("The archive reveals"));
  std::filesystem::remove(program_);
  EXPECT_EQ(samples_on(annotate({"-sa", "archive:archive"}), hot.line), 40U);
}

TEST_F(Opannotate, AColdPartFollowsItsFunction) {
  write_file(source_,
             "__attribute__((cold, noinline)) void rare(void) { __asm__ volatile(\"\"); }\n"
             "int main(int count, char** words) {\n"
             "  if (count > 3) { rare(); return words[2][0] * count; }\n"
             "  return 0;\n}\n");
  build({"-g", "-freorder-blocks-and-partition"});
  SKIP_UNLESS(run_ok({"nm", program_}).find("main.cold") != std::string::npos, toolchain,
              "this gcc did not split the function");
  const DumpedInstruction cold = instructions("main.cold").at(1);
  plant({{{instructions("main").at(0).address}, 10}, {{cold.address}, 30}});
  const std::string shown = annotate({"-a"});
  EXPECT_THAT(shown, AllOf(HasSubstr("main total:     40"), HasSubstr("<main.cold>:\n")));
  EXPECT_EQ(samples_on(shown, cold.line), 30U);
}

TEST_F(Opannotate, SourceLinesComeBeforeTheirInstructions) {
  build();
  plant(with_stacks());
  const std::string mixed = annotate({"-sa", "-i", "leaf"});
  EXPECT_LT(mixed.find("/* STIR */"), mixed.find("mul"));
  EXPECT_THAT(mixed, Not(HasSubstr("<main>")));
  EXPECT_THAT(annotate({"-a", "--objdump-params=-l"}), HasSubstr(":" + source_ + ":5\n"));
  EXPECT_THAT(run_tool("opannotate", {"-a", "--objdump-params=--visualize-jumps"}).err,
              HasSubstr("does not take --visualize-jumps"));
}

TEST_F(Opannotate, InclusiveChargesEachCallOnce) {
  build();
  plant(with_stacks());
  const std::string self = annotate({"-s"});
  EXPECT_EQ(samples_on(self, "/* STIR"), 100U);
  EXPECT_EQ(samples_on(self, "CALLS_LEAF"), 0U);

  const std::string total = annotate({"-s", "--inclusive"});
  for (const char* line : {"/* STIR", "CALLS_STIR", "CALLS_LEAF", "RECURSES", "CALLS_DESCEND"}) {
    EXPECT_EQ(samples_on(total, line), 100U) << line;
  }
  EXPECT_THAT(total, AllOf(HasSubstr("main total:    125 100.000"),
                           HasSubstr("descend total:    100 80.0000")));
  EXPECT_EQ(samples_on(annotate({"-a", "--inclusive"}), "<leaf>"), 100U);
}

TEST_F(Opannotate, FunctionsOfOneLineCountASampleOnce) {
  write_file(source_,
             "template <int N> [[gnu::noipa]] int level(int x) { return level<N - 1>(x) + N; }\n"
             "template <> [[gnu::noipa]] int level<0>(int x) { return x * x; }\n"
             "int main(int count, char**) { return level<2>(count); }\n");
  build({"-g"}, "g++");
  plant({{{return_address("_Z5levelILi2EEii", "_Z5levelILi1EEii"),
           instructions("_Z5levelILi1EEii").at(0).address},
          40}});
  EXPECT_THAT(annotate({"-s", "--inclusive"}), AllOf(HasSubstr("level<1>(int)     40 100.000,"),
                                                     HasSubstr(", total:     40 100.000")));
}

TEST_F(Opannotate, AFunctionAndItsInlinedCopiesAreOne) {
  write_file(source_, read_file(source_) + "unsigned long (*keep)(unsigned long) = stir;\n");
  build();
  std::vector<Planted> samples = with_stacks();
  samples.push_back({{instructions("stir").at(0).address}, 75});
  plant(samples);
  EXPECT_THAT(annotate({"-s", "--inclusive"}), HasSubstr("/* stir total:    175 87.5000 */"));
  EXPECT_EQ(output_of("opreport", {"-ln", "--inline"}),
            "175      87.5000  stir\n25       12.5000  main\n");
  EXPECT_THAT(output_of("opreport", {"--tree", "--inline"}), HasSubstr(" stir [inlined]\n"));
}

TEST_F(Opannotate, NoOtherProgramIsNeeded) {
  build();
  plant(on_every_instruction());
  for (const Words& words :
       {Words{"opannotate", "-sa"}, {"opreport", "-dg"}, {"opreport", "--inline"}}) {
    EXPECT_EQ(run_ok({tool(words[0]), "--session-dir=" + session_, words[1]},
                     {.environment = {"PATH=" + dir_ / "src"}}),
              output_of(words[0], {words[1]}));
  }
}

TEST_F(Opannotate, ATerminalGetsColorUnlessNoColorIsSet) {
  build();
  plant(with_stacks());
  const auto shown_with = [&](const std::string& no_color) {
    Terminal terminal;
    run_ok({tool("opannotate"), "-s", "--context=0", "--session-dir=" + session_},
           {.environment = {"TERM=xterm", no_color}, .before_exec = terminal.as(STDOUT_FILENO)});
    return terminal.text();
  };
  EXPECT_THAT(shown_with("NO_COLOR="), HasSubstr("\033[1;31m   100 80.0000 :"));
  EXPECT_THAT(shown_with("NO_COLOR=1"), AllOf(HasSubstr("80.0000"), Not(HasSubstr("\033"))));
}

TEST_F(Opannotate, ThresholdsAndFiltersChooseWhatIsShown) {
  build();
  plant(with_stacks());
  EXPECT_THAT(annotate({"-a", "-t", "50"}), AllOf(HasSubstr("<leaf>:"), Not(HasSubstr("<main>:"))));
  EXPECT_THAT(annotate({"-s", "-e", "leaf"}), HasSubstr("main total:     25 100.000"));
  EXPECT_THAT(annotate({"-s", "--include-file=src"}), HasSubstr("STIR"));
  const Result none = run_tool("opannotate", {"-s", "--exclude-file=*.c"});
  EXPECT_EQ(none.status, 1);
  EXPECT_THAT(none.err, HasSubstr("filters"));
  EXPECT_EQ(run_tool("opannotate", {}).status, 1);
}

TEST_F(Opannotate, ContextAndColorPickOutHotLines) {
  build();
  plant(with_stacks());
  EXPECT_THAT(annotate({"-s", "--context=1"}),
              AllOf(HasSubstr("... line 4\n"), HasSubstr("/* STIR"), Not(HasSubstr("RECURSES"))));
  EXPECT_EQ(margin_lines(annotate({"-a", "-i", "leaf", "--context=0"})).back().text, "...");
  EXPECT_THAT(annotate({"-s"}), Not(HasSubstr("\033")));
  EXPECT_THAT(annotate({"-s", "--color"}), HasSubstr("\033[1;31m   100 80.0000 :"));
}

TEST_F(Opannotate, EncodingsAndLineEndsAnnotateTheSame) {
  const std::string plain = read_file(source_) + "/* caf\xc3\xa9 */\n";
  std::string expected;
  for (const std::string& text :
       {plain, absl::StrReplaceAll(plain, {{"\n", "\r\n"}}), "\xef\xbb\xbf" + plain,
        absl::StrReplaceAll(plain, {{"\xc3\xa9", "\xe9"}}), plain.substr(0, plain.size() - 1)}) {
    write_file(source_, text);
    build();
    plant(with_stacks());
    const std::string shown = annotate({"-s"});
    if (expected.empty()) expected = shown;
    EXPECT_EQ(shown, expected);
  }
  EXPECT_THAT(expected, testing::EndsWith(":/* caf\xc3\xa9 */\n"));
}

TEST_F(Opannotate, MissingOrNewerSourceIsSaidWithTheRemedy) {
  build();
  plant(with_stacks());
  const std::string before = without_preamble(annotate({"-s"}));
  std::filesystem::rename(dir_ / "src", dir_ / "moved");
  const Result missing = run_tool("opannotate", {"-s"});
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.err, AllOf(HasSubstr(source_), HasSubstr("--search-dirs")));
  EXPECT_EQ(without_preamble(annotate({"-s", "-b", dir_ / "src", "-d", "moved"})), before);
  EXPECT_THAT(annotate({"-s", "-d", "moved"}), HasSubstr("Read from moved/annotated.c"));

  std::filesystem::last_write_time(
      dir_ / "moved/annotated.c",
      std::filesystem::last_write_time(program_) + std::chrono::hours(1));
  const Result newer = run_tool("opannotate", {"-s", "-d", "moved"});
  EXPECT_EQ(newer.status, 0);
  EXPECT_THAT(newer.err, HasSubstr("newer than the binary"));
}

TEST_F(Opannotate, OutputDirKeepsLineNumbersAndMayBeWrittenAgain) {
  build();
  plant(with_stacks());
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(annotate({"-s", "-o", "out"}), "");
    const Words lines = split(read_file(dir_ / "out" + source_), '\n');
    EXPECT_THAT(lines.at(4), AllOf(testing::StartsWith("   100 80.0000 :"), HasSubstr("STIR")));
  }
}

TEST_F(Opannotate, OutputDirNeverOverwritesSourceOrLeavesItself) {
  const std::string original = read_file(source_);
  build({"-g", "-fdebug-prefix-map=" + dir_.path().native() + "=/"});
  plant(with_stacks());
  const Result over = run_tool("opannotate", {"-s", "-d", ".", "-o", "."});
  EXPECT_EQ(over.status, 1);
  EXPECT_THAT(over.err, HasSubstr("would be overwritten"));
  EXPECT_EQ(read_file(source_), original);

  std::filesystem::create_directories(dir_ / "linked");
  std::filesystem::create_directories(dir_ / "outside");
  std::filesystem::create_directory_symlink(dir_ / "outside", dir_ / "linked/src");
  EXPECT_EQ(run_tool("opannotate", {"-s", "-d", ".", "-o", "linked"}).status, 1);
  EXPECT_TRUE(std::filesystem::is_empty(dir_ / "outside"));

  write_file(source_, "#line 1 \"../climbs.c\"\n" + original);
  write_file(dir_ / "climbs.c", original);
  build({"-g", "-fdebug-prefix-map=" + dir_ / "bin" + "=."});
  plant(with_stacks());
  annotate({"-s", "-d", "src", "-o", "out"});
  EXPECT_EQ(read_file(dir_ / "climbs.c"), original);
  EXPECT_THAT(read_file(dir_ / "out/__/climbs.c"), HasSubstr("80.0000"));
}

TEST_F(Opannotate, ALiveRecordingBlamesTheLoop) {
  SKIP_UNLESS_SAMPLING();
  build();
  run_ok({tool("operf"), "-g", "-d", session_, program_, "300000000"});
  const std::string shown = run_tool("opannotate", {"-s", "--inclusive"}).out;
  EXPECT_GT(samples_on(shown, "CALLS_LEAF"), 20U);
  EXPECT_GT(samples_on(shown, "RECURSES"), 20U);
  EXPECT_LE(samples_on(shown, "RECURSES"), samples_on(shown, "CALLS_DESCEND"));
}

}  // namespace
}  // namespace op::test
