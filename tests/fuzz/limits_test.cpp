// Small inputs that ask for far more than doc/limits.md allows. A fuzzer seldom makes these.
#include <dwarf.h>
#include <elf.h>
#include <zstd.h>

#include "daemon/record/perf_data/importer.h"
#include "daemon/unwind/cfi_reader.h"
#include "libop/base/checksum.h"
#include "libop/elf/section_contents.h"
#include "libop/elf/symbols/symbol_table.h"
#include "libop/session/format/chunk_decoder.h"
#include "libop/session/format/chunk_encoder.h"
#include "libop/session/format/envelope.h"
#include "libop/session/format/manifest.h"
#include "libop/session/legacy/jit_object.h"
#include "libop/session/legacy/sample_file.h"
#include "tests/fuzz/capped.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/paths.h"
#include "tests/support/synthetic_records.h"

namespace op::fuzz {
namespace {

using test::RecordWriter;

constexpr size_t kMiB = 1 << 20;

struct Limits : testing::Test {
  void SetUp() override {
    SKIP_UNLESS(!kIsSanitized, unsanitized_code,
                "a sanitizer's own time and memory hide the parser's");
  }
};

std::string repeated(std::string_view piece, size_t bytes) {
  std::string all(piece);
  while (all.size() < bytes) all += all;
  all.resize(bytes / piece.size() * piece.size());
  return all;
}

std::string compressed(const std::string& plain) {
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
  return packed;
}

TEST_F(Limits, AnEnvelopeHoldsNoMoreThanAPayload) {
  const std::string frame = compressed(std::string(kMaxPayloadBytes + 1, '\0'));
  const std::string body =
      RecordWriter::pack(kFormatVersion, static_cast<uint32_t>(frame.size())) + frame;
  const std::string sealed = "oprofng\n" + RecordWriter::pack(checksum(body)) + body;
  ASSERT_EQ(envelope_size(sealed), sealed.size());
  expect_within(8, [&] { return !unseal(sealed, 0); });
}

TEST_F(Limits, MillionsOfEmptyRowsAreRefused) {
  const std::string images = repeated({"\x0a\0", 2}, kMaxPayloadBytes);
  expect_within(400, [&] { return !decode_chunk(images, 1); });
  const std::string runs = repeated({"\x3a\0", 2}, kMaxPayloadBytes);
  expect_within(400, [&] { return !decode_manifest(runs); });
}

TEST_F(Limits, TheWriterSplitsWhatTheReaderWouldRefuse) {
  Profile profile{.images = {{ImageKind::jit}}, .contexts = {{}}};
  for (uint32_t i = 0; i < 4; ++i) {
    profile.images[0].symbols.push_back({.offset = FileOffset(i), .size = 1});
    profile.images[0].symbols.back().lines.resize(200'000);
    profile.frames.push_back({0, FileOffset(i)});
    profile.stacks.push_back({kStackRoot, i});
    profile.counts.push_back({.stack = i, .samples = 1});
  }
  ChunkEncoder encoder(profile);
  std::vector<uint64_t> samples;
  for (std::span<const Count> counts = profile.counts; !counts.empty();) {
    samples.push_back(total_samples(decode_chunk(encoder.encode_some(counts), 1).value()));
  }
  EXPECT_EQ(samples, (std::vector<uint64_t>{2, 2}));
}

TEST_F(Limits, AStoredStackHasADepth) {
  Profile profile{.images = {{}}, .frames = {{}}, .stacks = {{}}, .contexts = {{}}};
  for (StackId parent = 0; parent < kMaxStoredDepth; ++parent) profile.stacks.push_back({parent});
  for (const uint32_t depth : {kMaxStoredDepth, kMaxStoredDepth + 1}) {
    const Count count{.stack = depth - 1};
    std::span<const Count> counts(&count, 1);
    EXPECT_EQ(decode_chunk(ChunkEncoder(profile).encode_some(counts), 1).has_value(),
              depth == kMaxStoredDepth);
  }
}

TEST_F(Limits, AnImpossibleLegacyCountIsNotSpreadOverNodes) {
  expect_within(8, [] {
    return !accepts([] { legacy::serialize_sample_file({.entries = {{1, UINT64_MAX}}}); });
  });
}

// What importing says about a recording in the pipe form that has these records.
std::string import_notices(const std::string& records) {
  const perf_event_attr attr = RecordWriter::usual_attr();
  const std::string bytes = "PERFILE2" + RecordWriter::pack(16UL) +
                            perf_own_record(64, RecordWriter::pack(attr)) +
                            RecordWriter(attr).sample({}, {}) + records;
  const test::TempDir directory;
  PerfDataInput input(bytes);
  std::string notices;
  import_perf_data(input, {.session_dir = directory.path()},
                   [&](std::string_view line) { notices += line; });
  return notices;
}

TEST_F(Limits, CompressedRecordsCannotMultiplyWithoutEnd) {
  const std::string frame = compressed(repeated(perf_own_record(20, ""), 16 * kMiB));
  const std::string gigabytes = repeated(perf_own_record(81, frame), kMiB);
  expect_within(128, [&] { return import_notices(gigabytes).find("left out") != gigabytes.npos; });
}

TEST_F(Limits, ARecordedCommandLineHasALength) {
  const std::string words = RecordWriter::pack(UINT32_MAX) + std::string(64 * kMiB, '\0');
  expect_within(16, [&] {
    PerfDataHeader header;
    header.add_feature(PerfFeature::command_line, words);
    return !header.command.empty();
  });
}

// An ELF file whose sections may share their bytes. Code is at kCode, in section 1.
class CraftedElf {
 public:
  static constexpr uint64_t kCode = 0x1000;

  CraftedElf() {
    add({.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_addr = kCode}, ".text",
        std::string(kMiB, '\0'));
  }

  uint32_t add(Elf64_Shdr section, const std::string& name, const std::string& contents) {
    section.sh_name = static_cast<uint32_t>(names_.size());
    names_ += name + '\0';
    section.sh_offset = sizeof(Elf64_Ehdr) + contents_.size();
    section.sh_size = contents.size();
    contents_ += contents + std::string(8 - contents.size() % 8, '\0');
    sections_.push_back(section);
    return static_cast<uint32_t>(sections_.size() - 1);
  }
  void repeat_last(size_t times) { sections_.insert(sections_.end(), times, sections_.back()); }

  // `function_at(i)` gives the offsets of a function's name and of its code.
  template <typename FunctionAt>
  void add_functions(const std::string& names, uint32_t count, FunctionAt function_at) {
    std::string table(sizeof(Elf64_Sym), '\0');
    for (uint32_t i = 0; i < count; ++i) {
      const auto [name, offset] = function_at(i);
      table += bytes_of(Elf64_Sym{name, STT_FUNC, 0, 1, kCode + offset, 1});
    }
    const uint32_t link = add({.sh_type = SHT_STRTAB}, ".strtab", '\0' + names + '\0');
    add({.sh_type = SHT_SYMTAB, .sh_link = link}, ".symtab", table);
  }

  std::string finish() {
    const auto names = static_cast<uint16_t>(add({.sh_type = SHT_STRTAB}, "", std::string(names_)));
    const Elf64_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                            .e_type = ET_DYN,
                            .e_machine = EM_X86_64,
                            .e_shoff = sizeof header + contents_.size(),
                            .e_shentsize = sizeof(Elf64_Shdr),
                            .e_shnum = static_cast<uint16_t>(sections_.size()),
                            .e_shstrndx = names};
    std::string bytes = RecordWriter::pack(header) + contents_;
    for (const Elf64_Shdr& section : sections_) bytes += bytes_of(section);
    return bytes;
  }
  std::unique_ptr<ElfFile> open() {
    const test::TempDir directory;
    write_file(directory / "binary", finish());
    return ElfFile::open(directory / "binary");
  }

 private:
  std::vector<Elf64_Shdr> sections_{1};
  std::string names_{'\0'};
  std::string contents_;
};

std::string name_at(const ElfFile& file, uint64_t address) {
  SymbolTable symbols(file);
  const std::optional<AddressRange> piece = symbols.piece_at(LinkAddress(address));
  return piece ? symbols.describe(*piece).name : "";
}

TEST_F(Limits, ASectionIsNotInflatedPastItsLimit) {
  CraftedElf elf;
  constexpr uint32_t kZstd = 2;
  elf.add({.sh_type = SHT_PROGBITS, .sh_flags = SHF_COMPRESSED}, ".debug_info",
          RecordWriter::pack(Elf64_Chdr{kZstd, 0, 32 * kMiB, 1}) +
              compressed(std::string(32 * kMiB, '\0')));
  const std::unique_ptr<ElfFile> file = elf.open();
  EXPECT_NE(extract_debug_sections(*file, {"info"}, 32 * kMiB), nullptr);
  expect_within(8, [&] { return !extract_debug_sections(*file, {"info"}, 32 * kMiB - 1); });
}

TEST_F(Limits, SectionsThatShareTheirBytesAreNotEachRead) {
  CraftedElf elf;
  elf.add({.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR}, ".plt", "stub");
  elf.add({.sh_type = SHT_RELA, .sh_flags = SHF_ALLOC}, ".rela.plt", std::string(24 << 15, '\0'));
  elf.repeat_last(10'000);
  const std::unique_ptr<ElfFile> file = elf.open();
  expect_within(64, [&] { return name_at(*file, 0).empty(); });
}

TEST_F(Limits, NamesThatShareTheirBytesAreNotEachCopied) {
  CraftedElf aliases;
  aliases.add_functions(std::string(60'000, 'x'), 60'000,
                        [](uint32_t i) { return std::pair(i + 1, 0U); });
  const std::unique_ptr<ElfFile> file = aliases.open();
  expect_within(64, [&] { return name_at(*file, CraftedElf::kCode).empty(); });

  CraftedElf jit;
  jit.add_functions(std::string(4000, 'x'), 200'000, [](uint32_t i) { return std::pair(1U, i); });
  const std::string bytes = jit.finish();
  expect_within(64, [&] { return legacy::parse_jit_object(bytes).empty(); });
}

TEST_F(Limits, CallFrameInformationCannotAskForMuch) {
  const auto is_read = [](const std::string& instructions) {
    const auto entry = [](const std::string& body) {
      return RecordWriter::pack(static_cast<uint32_t>(body.size())) + body;
    };
    // No augmentation, the return address in register 16, and the frame at a function's start.
    const std::string common =
        entry(RecordWriter::pack(0U, '\1', '\0', '\1', '\x78', '\x10') + "\x0c\x07\x08\x90\x01");
    const std::string function = entry(RecordWriter::pack(static_cast<uint32_t>(common.size() + 4),
                                                          uint64_t{0x1000}, uint64_t{1}) +
                                       instructions);
    CraftedElf elf;
    elf.add({.sh_type = SHT_PROGBITS}, ".eh_frame", common + function);
    const std::unique_ptr<ElfFile> file = elf.open();
    GeneralRules rules;
    CfiReader cfi(FrameEntries::eh_frame(*file, kMaxUnwindTableBytes), Architecture::x86_64, rules);
    return cfi.rule_at(LinkAddress(0x1000)).has_value();
  };
  EXPECT_TRUE(is_read(std::string(1024, DW_CFA_remember_state)));
  EXPECT_FALSE(is_read(std::string(1025, DW_CFA_remember_state)));
  EXPECT_FALSE(is_read(std::string(4 * kMiB, DW_CFA_nop)));
  // A column for register 2^28 takes no room.
  expect_within(200, [&] { return is_read("\x07\x80\x80\x80\x80\x01"); });
}

TEST_F(Limits, ManyColdPartsOfOneNameTakeNoLonger) {
  CraftedElf elf;
  elf.add_functions({"f\0f.cold", 8}, 500'000,
                    [](uint32_t i) { return std::pair(1 + i % 2 * 2, i); });
  const std::unique_ptr<ElfFile> file = elf.open();
  expect_within(200, [&] { return name_at(*file, CraftedElf::kCode) == "f"; });
}

}  // namespace
}  // namespace op::fuzz
