#include <fmt/core.h>

#include <set>

#include "libop/base/text.h"
#include "libop/elf/symbols/plt.h"
#include "tests/unit/libpp/symbolize/subject.h"

namespace op::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

void expect_names_of_nm(Subject& subject, const std::map<std::string, NmSymbol>& symbols) {
  for (const auto& [name, symbol] : symbols) {
    if (symbol.size == 0 || name.ends_with(".cold")) continue;
    const Function& function = subject.function(symbol.address);
    EXPECT_TRUE(function.name == name ||
                std::count(function.aliases.begin(), function.aliases.end(), name) == 1)
        << name << " is called " << function.name;
    EXPECT_EQ(&subject.function(symbol.address + symbol.size - 1), &function) << name;
  }
}

std::string many_functions(const TempDir& dir, int count, std::string_view body) {
  std::string text = ".text\n.globl main\nmain: ret\n";
  for (int i = 0; i < count; ++i) {
    text += fmt::format(".type f{0}, %function\nf{0}: {1}\n.size f{0}, .-f{0}\n", i, body);
  }
  write_file(dir / "many.s", text + ".section .note.GNU-stack,\"\",%progbits\n");
  return dir / "many.s";
}

TEST(Names, AreThoseOfNmWhereverTheProgramIsLinked) {
  const TempDir dir;
  const std::string source = many_functions(dir, 200, ".cfi_startproc; .space 512; .cfi_endproc");
  for (const Words& flags :
       {Words{"-no-pie", "-Wl,-Ttext-segment=0x10000"}, Words{"-static"}, Words{"-static-pie"}}) {
    const std::string program = compile(source, dir / "many", flags);
    Subject subject(program);
    expect_names_of_nm(subject, nm(program));
  }
}

TEST(Names, ManyFunctionsAreEachFound) {
  constexpr int kCount = 200000;
  const TempDir dir;
  const std::string program = compile(many_functions(dir, kCount, ".long 0"), dir / "many");
  Subject subject(program);
  const std::string first = run_ok({"sh", "-c", "nm -P \"$0\" | grep '^f0 '", program});
  const uint64_t start = parse_number(split(first, ' ').at(2), 16).value();
  std::vector<FrameId> frames;
  for (FrameId i = 0; i < kCount; ++i) {
    subject.profile.frames.push_back({0, subject.offset(start + uint64_t{4} * i)});
    frames.push_back(i);
  }
  subject.symbolizer().prepare(frames, SymbolDetail::inline_chains);
  for (const FrameId i : frames) {
    ASSERT_EQ(subject.symbolizer().function(i).name, "f" + std::to_string(i));
  }
}

std::string gaps_library(const TempDir& dir) {
  return compile("symbols/gaps.c", dir / "gaps.so", {"-shared", "-fPIC", "-fno-toplevel-reorder"});
}

TEST(Names, AssemblyWithoutASizeIsNamed) {
  const TempDir dir;
  auto symbols = nm(gaps_library(dir));
  Subject subject(dir / "gaps.so");
  EXPECT_EQ(subject.name(symbols["sizeless"].address + 2), "sizeless");
  EXPECT_EQ(subject.name(symbols["hidden_work"].address), "hidden_work");
  EXPECT_EQ(subject.name(symbols["label_in_outer"].address), "outer");
  EXPECT_EQ(subject.name(symbols["inner"].address), "inner");
  EXPECT_EQ(subject.name(symbols["after_inner"].address), "outer");
  EXPECT_THAT(subject.problems(), IsEmpty());
}

TEST(Names, StrippedCodeGoesToNoNeighbour) {
  const TempDir dir;
  auto symbols = nm(gaps_library(dir));
  run_ok({"strip", dir / "gaps.so"});
  Subject subject(dir / "gaps.so");
  const NmSymbol hidden = symbols["hidden_work"];
  const Function& function = subject.function(hidden.address + 1);
  EXPECT_EQ(function.name, fmt::format("fn_{:#x}", hidden.address));
  EXPECT_EQ(function.size, hidden.size);
  EXPECT_EQ(subject.name(symbols["last_export"].address), "last_export");
  EXPECT_EQ(subject.name(symbols["inner"].address), kNoSymbols);
  EXPECT_THAT(subject.problems(), ElementsAre(ImageProblem::Kind::no_symbols));
}

TEST(Names, FunctionsStayApartWithoutASectionTable) {
  SKIP_UNLESS_INSTALLED("llvm-objcopy");
  const TempDir dir;
  const NmSymbol hidden = nm(gaps_library(dir))["hidden_work"];
  run_ok({"llvm-objcopy", "--strip-sections", dir / "gaps.so"});
  EXPECT_EQ(Subject(dir / "gaps.so").name(hidden.address + 1),
            fmt::format("fn_{:#x}", hidden.address));
}

TEST(Names, MiniDebugInfoIsMergedWithTheExports) {
  SKIP_UNLESS_INSTALLED("xz");
  const TempDir dir;
  const std::string library = gaps_library(dir);
  auto symbols = nm(library);
  run_ok({"objcopy", "--only-keep-debug", library, dir / "mini"});
  run_ok({"objcopy", "-S", "--keep-symbol=hidden_work", dir / "mini"});
  run_ok({"xz", dir / "mini"});
  run_ok({"objcopy", "-S", "--add-section", ".gnu_debugdata=" + dir / "mini.xz", library});
  Subject subject(library);
  EXPECT_EQ(subject.name(symbols["hidden_work"].address), "hidden_work");
  EXPECT_EQ(subject.name(symbols["last_export"].address), "last_export");
}

// Follows each of main's calls into the PLT, where objdump says that they go.
std::set<std::string> stubs_called(const std::string& program) {
  Subject subject(program);
  std::set<std::string> names;
  const std::string listing =
      run_ok({"objdump", "--disassemble=main", "--no-show-raw-insn", program});
  for (std::string line : split(listing, '\n')) {
    std::replace(line.begin(), line.end(), '\t', ' ');
    const Words words = split(line, ' ');
    if (words.size() < 4 || (words[1] != "call" && words[1] != "bl")) continue;
    const uint64_t target = parse_number(words[2], 16).value();
    const std::string name = subject.name(target);
    if (!is_plt(*subject.image().binary()->code_section_at(LinkAddress(target)))) continue;
    if (words[3].ends_with("@plt>") && !words[3].starts_with("<*ABS*")) {
      EXPECT_EQ("<" + name + ">", words[3]);
    }
    EXPECT_EQ(subject.name(target + 5), name);
    names.insert(name);
  }
  return names;
}

TEST(Names, StubsAreNamedAfterTheirTargets) {
  const TempDir dir;
  std::vector<Words> builds = {{"-Wl,-z,lazy"}, {"-Wl,-z,now"}, {"-no-pie"}};
#ifdef __x86_64__
  builds.push_back({"-fcf-protection", "-Wl,-z,ibtplt"});
#endif
  if (is_installed("ld.lld")) builds.push_back({"-fuse-ld=lld"});
  if (is_installed("ld.gold")) builds.push_back({"-fuse-ld=gold"});
  for (const Words& flags : builds) {
    EXPECT_THAT(stubs_called(compile("symbols/stubs.c", dir / "stubs", flags)),
                testing::IsSupersetOf({"dispatched@plt", "getpagesize@plt", "clock_gettime@plt"}))
        << flags.back();
  }
  EXPECT_THAT(stubs_called(compile("symbols/stubs.c", dir / "stubs", {"-static"})),
              ElementsAre("dispatched@plt"));
}

TEST(Names, ArmStubsAreNamedAndMappingSymbolsAreNot) {
  SKIP_UNLESS_INSTALLED("aarch64-linux-gnu-gcc");
  const TempDir dir;
  const std::string library = compile("stacks/rows_aarch64.s", dir / "rows.so",
                                      {"-shared", "-nostdlib"}, "aarch64-linux-gnu-gcc");
  Subject subject(library);
  auto symbols = nm(library);
  EXPECT_EQ(subject.name(symbols["in_framed"].address + 4), "framed");
  EXPECT_TRUE(subject.function(symbols["leaf"].address).aliases.empty());
  const AddressRange plt = subject.image().binary()->find_section(".plt")->range();
  EXPECT_EQ(subject.name(plt.start.value), ".plt");
  EXPECT_EQ(subject.name(plt.end.value - 16), "imported@plt");
}

TEST(Names, AliasesAreOneFunctionWithItsPublicName) {
  const TempDir dir;
  const std::string program = compile("symbols/aliases.c", dir / "aliases");
  Subject subject(program);
  const Function& work = subject.function(nm(program)["__work"].address);
  EXPECT_EQ(work.name, "work");
  EXPECT_THAT(work.aliases, ElementsAre("_work", "__work", "a_local"));
}

TEST(Names, FoldedFunctionsKeepBothNames) {
  SKIP_UNLESS_INSTALLED("ld.lld");
  const TempDir dir;
  const std::string program = compile("symbols/aliases.c", dir / "folded",
                                      {"-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"});
  Subject subject(program);
  const Function& twin = subject.function(nm(program)["twin_b"].address);
  EXPECT_EQ(twin.name, "twin_a");
  EXPECT_THAT(twin.aliases, ElementsAre("twin_b"));
}

TEST(Names, AColdPartBelongsToItsFunction) {
  const TempDir dir;
  const std::string program =
      compile("symbols/aliases.c", dir / "parted", {"-g", "-freorder-blocks-and-partition"});
  auto symbols = nm(program);
  SKIP_UNLESS(symbols.contains("parted.cold"), toolchain,
              "this compiler did not split the function");
  const NmSymbol cold = symbols["parted.cold"];
  Subject subject(program);
  const Function& function = subject.function(cold.address);
  EXPECT_EQ(&function, &subject.function(symbols["parted"].address));
  EXPECT_EQ(function.name, "parted");
  EXPECT_EQ(function.address.value, symbols["parted"].address);
  ASSERT_EQ(function.ranges.size(), 2);
  EXPECT_EQ(function.ranges[1].size(), cold.size);
  std::set<uint32_t> lines;
  for (uint64_t i = 0; i < cold.size; ++i) lines.insert(subject.line(cold.address + i).line);
  EXPECT_TRUE(lines.contains(line_with("symbols/aliases.c", "the cold loop")));
}

TEST(Names, DiscardedCodeLendsNoLines) {
  const TempDir dir;
  std::string text =
      "volatile int sink;\nint main(void) {\n  return sink;\n}\nvoid unused(void) {\n";
  for (int i = 0; i < 2000; ++i) text += "  sink = 1;\n";
  write_file(dir / "gc.c", text + "}\n");
  const std::string program =
      compile(dir / "gc.c", dir / "gc", {"-g", "-pie", "-ffunction-sections", "-Wl,--gc-sections"});
  Subject subject(program);
  const NmSymbol main = nm(program)["main"];
  for (uint64_t i = 0; i < main.size; ++i) {
    EXPECT_THAT(subject.line(main.address + i).line, testing::AnyOf(2, 3, 4));
  }
  EXPECT_FALSE(subject.line(nm(program)["_start"].address).known());
}

TEST(Names, SavedSymbolsServeJitCode) {
  Profile profile;
  profile.images.push_back({.kind = ImageKind::jit, .path = "7.jo"});
  profile.images[0].symbols.push_back({FileOffset(64),
                                       4,
                                       "method",
                                       RuntimeAddress(0x5000),
                                       "abcd",
                                       {{0, 10, "A.java"}, {2, 12, "A.java"}}});
  profile.frames = {{0, FileOffset(66)}, {0, FileOffset(68), true}, {0, FileOffset(68)}};
  Symbolizer symbolizer(profile, {});
  const Function& method = symbolizer.function(0);
  EXPECT_EQ(symbolizer.name(method), "method");
  EXPECT_EQ(symbolizer.address(0).value, 0x5002);
  EXPECT_EQ(symbolizer.line(0), (SourceLine{"A.java", 12}));
  EXPECT_EQ(symbolizer.location(method), (SourceLine{"A.java", 10}));
  EXPECT_EQ(symbolizer.image(0).code(method, method.ranges[0]), "abcd");
  EXPECT_EQ(&symbolizer.function(1), &method);
  EXPECT_EQ(symbolizer.function(2).name, kNoSymbols);
  EXPECT_THAT(symbolizer.problems(0), IsEmpty());
}

TEST(Demangling, KnowsCppRustAndD) {
  EXPECT_EQ(demangle("_ZN6shapes8area_sumIlEET_i"), "long shapes::area_sum<long>(int)");
  EXPECT_EQ(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
  EXPECT_EQ(demangle("_RNvCs15kBYyAo9fc_7mycrate7example"), "mycrate::example");
  EXPECT_EQ(demangle("_D8demangle4testFiZv"), "demangle.test(int)");
  EXPECT_EQ(demangle("_Znwm@plt"), "operator new(unsigned long)@plt");
  EXPECT_EQ(demangle("_Znwm", Demangling::none), "_Znwm");
  for (const char* plain : {"", "f", "i", "_start", "_Z", "_Dl_info", "_Runtime"}) {
    EXPECT_EQ(demangle(plain), plain);
  }
}

TEST(Demangling, SmartDropsOnlyWhatTheProgrammerDidNotWrite) {
  const auto smart = [](const char* name) { return demangle(name, Demangling::smart); };
  EXPECT_EQ(smart("_Z1fSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE"),
            "f(std::vector<std::string>)");
  EXPECT_EQ(smart("_Z1fSt3mapIilSt4lessIiESaISt4pairIKilEEE"), "f(std::map<int, long>)");
  EXPECT_EQ(smart("_Z1fSt3setIiSt7greaterIiESaIiEE"), "f(std::set<int, std::greater<int>>)");
  EXPECT_EQ(smart("_Z1f4MineIiSaIiEE"), "f(Mine<int, std::allocator<int>>)");
  EXPECT_EQ(smart("_ZlsRSoRKSt6vectorIiSaIiEE"),
            "operator<<(std::ostream&, std::vector<int> const&)");
}

}  // namespace
}  // namespace op::test
