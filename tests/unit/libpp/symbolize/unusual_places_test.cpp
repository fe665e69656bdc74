#include <set>

#include "libop/base/text.h"
#include "libop/elf/debug_files.h"
#include "libop/elf/symbols/plt.h"
#include "tests/unit/libpp/symbolize/subject.h"

namespace op::test {
namespace {

struct Linking {
  std::string compiler;
  Words flags;
};

// Linkers differ in where they put code in the file, and in how they lay out its stubs.
std::vector<Linking> ways_to_link() {
  std::vector<Linking> ways = {{"gcc", {"-pie"}},
                               {"gcc", {"-no-pie", "-Wl,-z,now"}},
                               {"gcc", {"-shared", "-Wl,-z,noseparate-code,--hash-style=sysv"}},
                               {"gcc", {"-shared", "-Wl,-z,max-page-size=0x200000"}},
                               {"gcc", {"-no-pie", "-Wl,-Ttext-segment=0x30000000"}}};
#ifdef __x86_64__
  ways.push_back({"gcc", {"-fcf-protection", "-Wl,-z,ibtplt"}});
  if (std::filesystem::exists("/usr/lib32/crt1.o")) ways.push_back({"gcc", {"-m32"}});
#endif
  if (is_installed("ld.gold")) ways.push_back({"gcc", {"-fuse-ld=gold"}});
  if (is_installed("ld.lld")) {
    ways.push_back({"gcc", {"-fuse-ld=lld"}});
    ways.push_back({"gcc", {"-fuse-ld=lld", "-no-pie", "-Wl,-z,separate-code"}});
  }
  if (is_installed("aarch64-linux-gnu-gcc")) ways.push_back({"aarch64-linux-gnu-gcc", {"-pie"}});
  return ways;
}

class UnusualPlaces : public testing::Test {
 protected:
  void link(const Linking& way) {
    Words flags = way.flags;
    flags.insert(flags.end(), {"-g", "-fPIC", "-rdynamic", "-Wl,--build-id"});
    compile("symbols/stubs.c", program, flags, way.compiler);
  }

  TempDir dir;
  std::string program = dir / "program";
};

TEST_F(UnusualPlaces, ALoneDebugFileGivesTheNamesAndLinesOfItsBinary) {
  SKIP_UNLESS_INSTALLED("eu-strip");
  SKIP_UNLESS_INSTALLED("llvm-objcopy");
  for (const Linking& way : ways_to_link()) {
    link(way);
    const auto symbols = nm(program);
    const std::string objcopy = way.compiler == "gcc" ? "objcopy" : "aarch64-linux-gnu-objcopy";
    const std::string debug = program + ".debug";
    for (const Words& command : {Words{objcopy, "--only-keep-debug", program, debug},
                                 Words{"llvm-objcopy", "--only-keep-debug", program, debug},
                                 Words{"eu-strip", "-f", debug, "-o", dir / "stripped", program}}) {
      SCOPED_TRACE(way.compiler + " " + way.flags.back() + ", " + command.front());
      run_ok(command);
      Subject whole(program);
      Subject alone(program);
      alone.profile.images[0].path = dir / "program.1";
      std::filesystem::rename(debug, dir / "program.1.debug");
      for (const char* name : {"main", "chosen"}) {
        const NmSymbol symbol = symbols.at(name);
        for (const uint64_t address : {symbol.address, symbol.address + symbol.size - 1}) {
          EXPECT_EQ(alone.image().address_of(alone.offset(address)).value, address);
          EXPECT_EQ(alone.name(address), name);
          EXPECT_EQ(alone.line(address), whole.line(address));
          EXPECT_TRUE(alone.line(address).known());
        }
      }
      const Function& main = alone.function(symbols.at("main").address);
      EXPECT_EQ(alone.image().code(main, main.ranges.at(0)), "");
      EXPECT_EQ(alone.problems(), Problems{});
    }
  }
}

TEST_F(UnusualPlaces, ALoneDebugFileIsFoundInAnyKindOfStore) {
  link({"gcc", {}});
  const uint64_t address = nm(program)["chosen"].address;
  const std::string id = ElfFile::open(Path(program))->build_id();
  const Path store = dir / "store";
  Path at = dir / "made";
  run_ok({"objcopy", "--only-keep-debug", program, at});
  for (const Path& place : {under_root(store, build_id_path(id)), store / "x/program.dbg",
                            store / "program", store / to_hex(id) / "debuginfo"}) {
    std::filesystem::create_directories(place.parent_path());
    std::filesystem::rename(std::exchange(at, place), place);
    Subject subject(program);
    subject.profile.images[0].path = dir / "gone/program";
    subject.paths.image_paths = {store};
    EXPECT_EQ(subject.name(address), "chosen") << place;
  }
  // Another build's names are never used.
  compile("symbols/chain.c", program);
  Subject other(program);
  std::filesystem::remove(program);
  std::filesystem::rename(at, program + ".debug");
  EXPECT_EQ(other.image().binary(), nullptr);
}

TEST_F(UnusualPlaces, ExportsAndStubsAreNamedWithoutASectionTable) {
  SKIP_UNLESS_INSTALLED("llvm-objcopy");
  for (const Linking& way : ways_to_link()) {
    SCOPED_TRACE(way.compiler + " " + way.flags.back());
    link(way);
    run_ok({"llvm-objcopy", "--strip-all", program, dir / "stripped"});
    run_ok({"llvm-objcopy", "--strip-sections", program, dir / "bare"});
    Subject stripped(dir / "stripped");
    Subject bare(dir / "bare");
    ASSERT_FALSE(bare.image().binary()->has_section_table());
    std::set<std::string> names;
    for (const Section& section : stripped.image().binary()->sections()) {
      if (!is_plt(section) && section.name != ".text") continue;
      for (uint64_t at = section.address.value; at < section.range().end.value; at += 4) {
        ASSERT_EQ(bare.name(at), stripped.name(at)) << std::hex << at;
        names.insert(bare.name(at));
      }
    }
    EXPECT_THAT(names, testing::IsSupersetOf({"main", "getpagesize@plt"}));
  }
}

TEST_F(UnusualPlaces, ADebugFileServesABinaryWithoutASectionTable) {
  SKIP_UNLESS_INSTALLED("llvm-objcopy");
  link({"gcc", {"-Wl,-z,noseparate-code"}});
  const uint64_t address = nm(program)["chosen"].address;
  const uint32_t line = Subject(program).line(address).line;
  run_ok({"objcopy", "--only-keep-debug", program, program + ".debug"});
  run_ok({"llvm-objcopy", "--strip-sections", program});
  Subject subject(program);
  EXPECT_EQ(subject.name(address), "chosen");
  EXPECT_EQ(subject.line(address).line, line);
}

}  // namespace
}  // namespace op::test
