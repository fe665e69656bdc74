#include <fmt/core.h>

#include <random>
#include <set>

#include "libop/base/text.h"
#include "tests/unit/libpp/symbolize/subject.h"

namespace op::test {
namespace {

// By address: " < CALLEE FILE:LINE" for each level, innermost first. The outermost has no name,
// since ours is the symbol table's.
using Chains = std::map<uint64_t, std::string>;

std::vector<uint64_t> code_addresses(const std::string& program) {
  std::vector<uint64_t> addresses;
  for (const auto& [name, symbol] : nm(program)) {
    if (name.find("_entry") == std::string::npos && !name.starts_with("_Z")) continue;
    for (uint64_t i = 0; i < symbol.size; i += 3) addresses.push_back(symbol.address + i);
  }
  return addresses;
}

Chains our_chains(Subject& subject, const std::vector<uint64_t>& addresses) {
  Chains chains;
  for (const uint64_t address : addresses) {
    std::string& text = chains[address];
    for (const InlineFrame& frame : subject.image().inline_chain_at(subject.offset(address))) {
      text = fmt::format(" < {} {}:{}{}", text.empty() ? "" : frame.function->name,
                         frame.location.file, frame.location.line, text);
    }
  }
  return chains;
}

Chains llvm_chains(const std::string& program, const std::vector<uint64_t>& addresses) {
  RunOptions options;
  for (const uint64_t address : addresses) options.input += fmt::format("{:#x}\n", address);
  const Words lines = split(
      run_ok({"llvm-symbolizer", "--output-style=GNU", "--no-demangle", "-aife", program}, options),
      '\n');
  Chains chains;
  for (size_t at = 0; at < lines.size();) {
    std::string& text = chains[parse_decimal_or_hex(lines[at++]).value()];
    for (bool outermost = false; !outermost; at += 2) {
      outermost = at + 2 >= lines.size() || lines[at + 2].starts_with("0x");
      const std::string place = lines[at + 1].substr(0, lines[at + 1].find(" (discriminator"));
      text += fmt::format(" < {} {}", outermost ? "" : lines[at],
                          place.ends_with(":0") ? ":0" : Path(place).lexically_normal().string());
    }
  }
  return chains;
}

void expect_same_chains(const Chains& ours, const Chains& theirs) {
  ASSERT_EQ(ours.size(), theirs.size());
  ptrdiff_t deepest = 0;
  for (const auto& [address, chain] : theirs) {
    ASSERT_EQ(ours.at(address), chain) << std::hex << address;
    deepest = std::max(deepest, std::count(chain.begin(), chain.end(), '<'));
  }
  EXPECT_GE(deepest, 3);
}

void expect_chains_of_llvm(const std::string& program) {
  Subject subject(program);
  const std::vector<uint64_t> addresses = code_addresses(program);
  expect_same_chains(our_chains(subject, addresses), llvm_chains(program, addresses));
  EXPECT_EQ(subject.problems(), Problems{});
}

class InlineChains : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS_INSTALLED("llvm-symbolizer"); }

  std::string build(const std::string& name, Words flags, const std::string& compiler = "g++") {
    flags.insert(flags.begin(), "-g");
    return compile("symbols/inlined.cpp", dir / name, flags, compiler);
  }
  std::string build_split(const std::string& version, const std::string& compiler) {
    run_ok({compiler, build("split.o", {"-c", "-gsplit-dwarf", version}, compiler), "-o",
            dir / "split"});
    return dir / "split";
  }

  // `program` keeps part of its DWARF in `side_file`, and must still give `expected`.
  static void check_side_file(const std::string& program, const std::string& side_file,
                              const Chains& expected) {
    const std::vector<uint64_t> addresses = code_addresses(program);
    Subject whole(program);
    expect_same_chains(our_chains(whole, addresses), expected);
    const TempDir archive;
    whole.archive_to(archive.path());
    std::filesystem::remove(side_file);

    Subject archived(program);
    archived.paths.archive = archive.path();
    expect_same_chains(our_chains(archived, addresses), expected);

    Subject bare(program);
    for (const uint64_t address : addresses) {
      ASSERT_EQ(bare.image().inline_chain_at(bare.offset(address)).size(), 1);
      ASSERT_EQ(bare.name(address), whole.name(address));
    }
    EXPECT_EQ(bare.problems(), Problems{ImageProblem::Kind::missing_dwarf});
  }

  TempDir dir;
};

TEST_F(InlineChains, GccAndClangObjectsInOneProgram) {
  SKIP_UNLESS_INSTALLED("clang++");
  for (const std::string version : {"-gdwarf-4", "-gdwarf-5"}) {
    const std::string other =
        build("clang.o", {"-c", "-DNO_MAIN", "-DENTRY=second_entry", "-fPIE", version}, "clang++");
    expect_chains_of_llvm(build("mixed", {other, version}));
  }
}

TEST_F(InlineChains, LinkTimeOptimisation) {
  expect_chains_of_llvm(build("lto", {"-flto"}));
}

TEST_F(InlineChains, Rust) {
  SKIP_UNLESS_INSTALLED("rustc");
  run_ok({"rustc", "-O", "-g", "--crate-type=dylib", "-Cprefer-dynamic", "-o", dir / "rust.so",
          source_path("tests/workloads/symbols/inlined.rs")});
  expect_chains_of_llvm(dir / "rust.so");
}

TEST_F(InlineChains, CompressedSections) {
  const std::string plain = build("plain", {});
  const std::vector<uint64_t> addresses = code_addresses(plain);
  const Chains expected = llvm_chains(plain, addresses);
  for (const std::string method : {"zlib", "zlib-gnu", "zstd"}) {
    const Result made =
        run({"objcopy", "--compress-debug-sections=" + method, plain, dir / method});
    SKIP_UNLESS(made.status == 0, toolchain, "objcopy cannot compress with " + method);
    Subject subject(dir / method);
    expect_same_chains(our_chains(subject, addresses), expected);
  }
}

TEST_F(InlineChains, SplitDwarf) {
  for (const std::string compiler : {"g++", "clang++"}) {
    SKIP_UNLESS_INSTALLED(compiler);
    for (const std::string version : {"-gdwarf-4", "-gdwarf-5"}) {
      SCOPED_TRACE(compiler + " " + version);
      const std::string plain = build("plain", {version}, compiler);
      check_side_file(build_split(version, compiler), dir / "split.dwo",
                      llvm_chains(plain, code_addresses(plain)));
    }
  }
}

TEST_F(InlineChains, DwarfPackage) {
  SKIP_UNLESS_INSTALLED("llvm-dwp");
  SKIP_UNLESS_INSTALLED("clang++");
  for (const std::string version : {"-gdwarf-4", "-gdwarf-5"}) {
    const std::string program = build_split(version, "clang++");
    const Chains expected =
        llvm_chains(build("plain", {version}, "clang++"), code_addresses(program));
    compile("symbols/module.c", dir / "first.o", {"-c", "-g", "-gsplit-dwarf", version}, "clang");
    run_ok({"llvm-dwp", dir / "first.dwo", dir / "split.dwo", "-o", program + ".dwp"});
    std::filesystem::remove(dir / "split.dwo");
    check_side_file(program, program + ".dwp", expected);
  }
}

TEST_F(InlineChains, Dwz) {
  SKIP_UNLESS_INSTALLED("dwz");
  const std::string program = build("one", {});
  const Chains expected = llvm_chains(program, code_addresses(program));
  std::filesystem::copy_file(program, dir / "two");
  run_ok({"dwz", "-m", dir / "common.debug", program, dir / "two"});
  check_side_file(program, dir / "common.debug", expected);
}

TEST_F(InlineChains, EveryFormOfLineTable) {
  for (const char* form : {"-gdwarf-2", "-gdwarf-3", "-gdwarf64", "-gno-as-loc-support",
                           "-ffunction-sections", "-fdebug-prefix-map=/usr=/elsewhere"}) {
    SCOPED_TRACE(form);
    expect_chains_of_llvm(build("plain", {form}));
  }
}

TEST_F(InlineChains, SplitDwarfIsFoundWhereverItWasPut) {
  SKIP_UNLESS_INSTALLED("llvm-dwp");
  SKIP_UNLESS_INSTALLED("clang++");
  namespace fs = std::filesystem;
  for (const std::string version : {"-gdwarf-4", "-gdwarf-5"}) {
    const TempDir tree;
    for (const char* part : {"build/bin", "build/obj", "store"})
      fs::create_directories(tree / part);
    const std::string program = tree / "build/bin/program";
    const std::string source = source_path("tests/workloads/symbols/inlined.cpp");
    run_ok({"sh", "-ec", R"(
        clang++ -O2 -g -gsplit-dwarf $1 -fdebug-compilation-dir=. -c "$0" -o obj/a.o
        clang++ -Wl,--build-id obj/a.o -o bin/program
        llvm-dwp obj/a.dwo -o packed)",
            source, version},
           {.directory = tree / "build"});
    const std::vector<uint64_t> addresses = code_addresses(program);
    const Chains expected = llvm_chains(build("plain", {version}, "clang++"), addresses);
    split_debug_file(program, tree / "store/program.debug");

    const auto check_at = [&](Path at, std::initializer_list<const char*> places) {
      for (const char* name : places) {
        SCOPED_TRACE(version + " " + name);
        const Path place = tree / name;
        fs::create_directories(place.parent_path());
        fs::rename(std::exchange(at, place), place);
        Subject subject(program);
        subject.paths.image_paths = {tree / "store"};
        expect_same_chains(our_chains(subject, addresses), expected);
      }
      fs::remove(at);
    };
    check_at(tree / "build/obj/a.dwo", {"build/obj/a.dwo", "build/bin/a.dwo", "store/x/a.dwo"});
    // A package of another build must not hide the right one.
    fs::copy_file(program, program + ".dwp");
    check_at(tree / "build/packed", {"store/program.debug.dwp", "store/x/program.dwp",
                                     "build/bin/deps/program-1a2b.dwp", "store/x/renamed.dwp"});
  }
}

TEST_F(InlineChains, RustWithSplitDebugInformation) {
  SKIP_UNLESS_INSTALLED("rustc");
  const auto build_rust = [&](const std::string& kind) {
    std::filesystem::create_directory(dir / kind);
    // Before version 1.65 the option was not stable on Linux.
    run_ok({"env", "RUSTC_BOOTSTRAP=1", "rustc", "-Zunstable-options", "-Csplit-debuginfo=" + kind,
            "-O", "-g", "--crate-type=dylib", "-Cprefer-dynamic", "-o", dir / kind + "/rust.so",
            source_path("tests/workloads/symbols/inlined.rs")});
    return dir / kind + "/rust.so";
  };
  const std::string plain = build_rust("off");
  const std::vector<uint64_t> addresses = code_addresses(plain);
  for (const char* kind : {"packed", "unpacked"}) {
    Subject subject(build_rust(kind));
    expect_same_chains(our_chains(subject, addresses), llvm_chains(plain, addresses));
    EXPECT_EQ(subject.problems(), Problems{}) << kind;
  }
}

TEST_F(InlineChains, AnInlinedFunctionIsOneObjectWithItsDeclaration) {
  const std::string program = build("plain", {});
  Subject subject(program);
  std::set<const Function*> found;
  for (const uint64_t address : code_addresses(program)) {
    const Function* last = subject.image().inline_chain_at(subject.offset(address)).back().function;
    if (subject.symbolizer().name(*last) == "mixing::scramble(unsigned int)") found.insert(last);
  }
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(subject.symbolizer().location(**found.begin()).line,
            line_with("symbols/inlined.cpp", "unsigned scramble("));
}

TEST_F(InlineChains, DamagedDwarfCostsOnlyLines) {
  const std::string program = build("plain", {});
  const std::vector<uint64_t> addresses = code_addresses(program);
  const std::string sound = read_file(program);
  const std::unique_ptr<ElfFile> file = ElfFile::open(Path(program));
  const uint64_t entry = nm(program)["first_entry"].address;
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    std::string bytes = sound;
    for (const Section& section : file->sections()) {
      if (!section.name.starts_with(".debug_") || random() % 3 != 0) continue;
      for (int i = 0; i < 8; ++i) {
        bytes[section.offset.value + random() % section.size] = static_cast<char>(random());
      }
    }
    write_file(dir / "damaged", bytes);
    Subject subject(dir / "damaged");
    our_chains(subject, addresses);
    ASSERT_EQ(subject.name(entry), "first_entry");
  }
}

}  // namespace
}  // namespace op::test
