#include "libop/elf/elf_file.h"

#include <elf.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <random>

#include "libop/base/byte_reader.h"
#include "libop/base/text.h"
#include "libop/elf/debug_files.h"
#include "libop/elf/frame_entries.h"
#include "libop/elf/identity.h"
#include "libop/elf/section_contents.h"
#include "libop/elf/symbols/symbol_table.h"
#include "tests/support/binutils.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

using testing::HasSubstr;

// Gives the number of sampled addresses that have a function.
int read_everything(const ElfFile& file) {
  identify(file);
  debug_link_name(file);
  extract_debug_sections(file, {"info", "line"}, 1 << 20);
  SymbolTable symbols(file);
  int found = 0;
  for (uint64_t offset = 0; offset < 0x2000; offset += 8) {
    const std::optional<LinkAddress> address = file.segments().address_of(FileOffset(offset));
    const std::optional<AddressRange> piece = address ? symbols.piece_at(*address) : std::nullopt;
    if (piece) found += symbols.describe(*piece).ranges.empty() ? 0 : 1;
  }
  return found;
}

TEST(ElfFiles, OffsetsAreThoseOfObjdumpForEveryLinker) {
  const TempDir dir;
  for (const std::string linker : {"bfd", "gold", "lld"}) {
    SKIP_UNLESS_INSTALLED("ld." + linker);
    for (const std::string position : {"-pie", "-no-pie"}) {
      const std::string program =
          compile("symbols/chain.c", dir / "p", {"-fuse-ld=" + linker, position});
      const LinkAddress spin(nm(program)["spin"].address);
      const std::unique_ptr<ElfFile> file = ElfFile::open(Path(program));
      const FileOffset offset = file->segments().offset_of(spin).value();
      EXPECT_EQ(file->segments().address_of(offset), spin);
      EXPECT_THAT(run_ok({"objdump", "-F", "--disassemble=spin", program}),
                  HasSubstr((testing::Message()
                             << "<spin> (File Offset: 0x" << std::hex << offset.value << ")")
                                .GetString()));
    }
  }
}

TEST(ElfFiles, BuildIdsAndSymbolsOfOtherMachines) {
  SKIP_UNLESS_INSTALLED("clang");
  SKIP_UNLESS_INSTALLED("ld.lld");
  const TempDir dir;
  for (const std::string target :
       {"i686-linux-gnu", "thumbv7-linux-gnueabihf", "powerpc-linux-gnu"}) {
    compile("symbols/module.c", dir / "m.so",
            {"--target=" + target, "-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld",
             "-Wl,--build-id=0x0123456789ab"},
            "clang");
    const std::unique_ptr<ElfFile> file = ElfFile::from_bytes(read_file(dir / "m.so"));
    ASSERT_NE(file, nullptr);
    EXPECT_FALSE(file->is_64_bit());
    EXPECT_EQ(file->is_big_endian(), target.starts_with("powerpc"));
    EXPECT_EQ(to_hex(identify(*file).build_id), "0123456789ab");
    SymbolTable symbols(*file);
    const LinkAddress second(nm(dir / "m.so")["module_second"].address & ~uint64_t{1});
    EXPECT_EQ(symbols.describe(symbols.piece_at(second).value()).name, "module_second") << target;
  }
}

TEST(ElfFiles, WithoutABuildIdEveryByteOfASmallFileCounts) {
  const TempDir dir;
  std::string bytes = read_file(compile("symbols/chain.c", dir / "p", {"-Wl,--build-id=none"}));
  bytes.resize(3 << 20);
  const FileIdentity identity = identify(*ElfFile::from_bytes(bytes));
  EXPECT_EQ(identity.size, bytes.size());
  write_file(dir / "copy", bytes);
  EXPECT_EQ(identify(*ElfFile::open(Path(dir / "copy"))), identity);
  bytes[1234567] = 1;
  EXPECT_NE(identify(*ElfFile::from_bytes(bytes)), identity);
}

TEST(ElfFiles, RenamingChangesTheIdentityAndStrippingDoesNot) {
  const TempDir dir;
  const auto build = [&](const std::string& name) {
    return Path(compile("symbols/chain.c", dir / name, {"-DHOT=" + name, "-Wl,--build-id=0x1234"}));
  };
  const Path program = build("old_fn");
  const FileIdentity identity = identify(*ElfFile::open(program));
  EXPECT_FALSE(matches(*ElfFile::open(build("new_fn")), identity));
  for (const std::string how : {"--strip-debug", "--discard-all", "--strip-all"}) {
    run_ok({"strip", how, program});
    EXPECT_TRUE(matches(*ElfFile::open(program), identity)) << how;
  }
}

TEST(ElfFiles, AHugeSparseFileCostsLittle) {
  const TempDir dir;
  std::string bytes = read_file(compile("symbols/chain.c", dir / "p", {"-Wl,--build-id=none"}));
  constexpr uint64_t kHuge = uint64_t{1} << 39;
  const auto header = ByteReader(bytes).read<Elf64_Ehdr>();
  const auto claim_size = [&](size_t section, uint64_t size) {
    bytes.replace(header.e_shoff + section * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_size), 8,
                  bytes_of(size));
  };
  const auto open_sparse = [&] {
    write_file(dir / "sparse", bytes);
    std::filesystem::resize_file(dir / "sparse", 2 * kHuge);
    return ElfFile::open(Path(dir / "sparse"));
  };
  for (size_t section = 1; section < header.e_shnum; ++section) claim_size(section, kHuge);
  EXPECT_EQ(identify(*open_sparse()).size, 2 * kHuge);
  read_everything(*open_sparse());

  claim_size(0, 1 << 30);  // the number of sections, when the header has 0
  bytes.replace(offsetof(Elf64_Ehdr, e_shnum), 2, 2, '\0');
  EXPECT_EQ(open_sparse(), nullptr);
}

TEST(ElfFiles, WhatIsNotElfIsRefused) {
  const TempDir dir;
  ASSERT_EQ(mkfifo((dir / "fifo").c_str(), 0600), 0);
  EXPECT_EQ(ElfFile::open(Path(dir / "fifo")), nullptr);
  EXPECT_EQ(ElfFile::open(dir.path()), nullptr);
  EXPECT_EQ(ElfFile::from_bytes(""), nullptr);
  EXPECT_EQ(ElfFile::from_bytes("#!/bin/sh\n" + std::string(100, '#')), nullptr);
  EXPECT_EQ(ElfFile::from_bytes(ELFMAG + std::string(100, '\0')), nullptr);
}

TEST(ElfFiles, AFileMayShrinkWhileItIsOpen) {
  const TempDir dir;
  const Path program = compile("symbols/chain.c", dir / "p", {"-g"});
  EXPECT_GT(read_everything(*ElfFile::open(program)), 0);
  const std::unique_ptr<ElfFile> file = ElfFile::open(program);
  std::filesystem::resize_file(program, 0);
  EXPECT_EQ(file->read(file->entry_point(), 4), "");
  EXPECT_THAT(FrameEntries::eh_frame(*file, 1 << 20).ranges(), testing::IsEmpty());
  read_everything(*file);
}

TEST(ElfFiles, DamageIsSurvived) {
  const TempDir dir;
  const std::string sound = read_file(compile("symbols/stubs.c", dir / "p", {"-g", "-gz"}));
  std::mt19937 random(1);
  int readable = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = sound;
    for (int i = 0; i < 20; ++i) {
      // The headers and tables are at the two ends.
      const size_t distance = random() % (i < 15 ? 3000 : bytes.size());
      bytes[i % 2 == 0 ? distance : bytes.size() - 1 - distance] = static_cast<char>(random());
    }
    if (round % 10 == 0) bytes.resize(random() % bytes.size());
    const std::unique_ptr<ElfFile> file = ElfFile::from_bytes(bytes);
    if (file && read_everything(*file) > 0) ++readable;
  }
  EXPECT_GT(readable, 500);
}

}  // namespace
}  // namespace op::test
