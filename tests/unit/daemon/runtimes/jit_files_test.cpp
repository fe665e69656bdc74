#include <gtest/gtest.h>

#include <random>

#include "daemon/runtimes/jit/jitdump.h"
#include "daemon/runtimes/jit/perf_map.h"
#include "libop/base/byte_reader.h"

namespace op::test {
namespace {

template <typename... Fields>
std::string jit_fields(Fields... fields) {
  return (std::string(bytes_of(fields)) + ...);
}

std::string jit_record(uint32_t type, uint64_t time_ns, const std::string& body) {
  return jit_fields(type, static_cast<uint32_t>(16 + body.size()), time_ns) + body;
}

std::string jit_load(uint64_t time_ns, uint64_t address, const std::string& name) {
  return jit_record(0, time_ns,
                    jit_fields(1, 1, address, address, 4UL, time_ns) + name + '\0' + "code");
}

// A is at 0x100 from time 10 and B replaces it at 20. B moves to 0x200 at 30.
std::string example_jitdump() {
  return jit_fields(0x4a695444, 1, 40, 0, 0, 1, 0UL, 0UL) + jit_load(10, 0x100, "A") +
         jit_record(2, 20, jit_fields(0x100UL, 1UL, 0x102UL, 7, 0) + "b.js" + '\0') +
         jit_load(20, 0x100, "B") +
         jit_record(1, 30, jit_fields(1, 1, 0x200UL, 0x100UL, 0x200UL, 4UL, 20UL));
}

std::optional<SavedSymbol> jit_symbol_at(const std::string& bytes, uint64_t address,
                                         uint64_t begin_ns, uint64_t end_ns) {
  FileWindow file(bytes);
  Jitdump dump(file);
  CodeHistory history({RuntimeAddress(address)});
  dump.scan(history);
  const JitCode* code = history.find(RuntimeAddress(address), begin_ns, end_ns).code;
  return code != nullptr ? dump.read_symbol(*code, true) : std::nullopt;
}

TEST(Jitdump, NamesOnlyWhatOneBucketCanTellApart) {
  const auto name = [](uint64_t address, uint64_t begin_ns, uint64_t end_ns) {
    return jit_symbol_at(example_jitdump(), address, begin_ns, end_ns).value_or(SavedSymbol()).name;
  };
  EXPECT_EQ(name(0x103, 0, 10), "");
  EXPECT_EQ(name(0x103, 9, 20), "A");
  EXPECT_EQ(name(0x103, 19, 21), "");
  EXPECT_EQ(name(0x103, 20, 21), "B");
  EXPECT_EQ(name(0x104, 20, 21), "");
  EXPECT_EQ(name(0x103, 30, 31), "");
}

TEST(Jitdump, MovedCodeBringsItsLinesAndBytes) {
  const SavedSymbol expected{{}, 4, "B", RuntimeAddress(0x100), "code", {{2, 7, "b.js"}}};
  EXPECT_EQ(jit_symbol_at(example_jitdump(), 0x201, 30, 31), expected);
}

TEST(Jitdump, HalfARecordMeansThatMoreIsToCome) {
  const std::string whole = example_jitdump();
  for (const size_t missing : {0, 1, 60}) {
    FileWindow file(std::string_view(whole).substr(0, whole.size() - missing));
    CodeHistory history({});
    EXPECT_EQ(Jitdump(file).scan(history), missing == 0 ? kEndOfTime : 20);
  }
}

TEST(Jitdump, DamageNeverGivesASymbolThatContradictsItself) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = example_jitdump();
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    const auto symbol =
        jit_symbol_at(bytes, round % 2 == 0 ? 0x101 : 0x201, 25 + round % 10, 26 + round % 10);
    if (!symbol) continue;
    ASSERT_TRUE(symbol->code.empty() || symbol->code.size() == symbol->size);
    for (const SavedLine& line : symbol->lines) ASSERT_LT(line.offset, symbol->size);
  }
}

TEST(PerfMap, TheLastWholeLineWinsAndOverlapsAreCounted) {
  FileWindow file(
      "100 20 old\nrubbish\n0x110 0x8 new (int, long)\r\n110 8 new (int, long)\n100 20 cut");
  CodeHistory history({RuntimeAddress(0x100), RuntimeAddress(0x117)});
  EXPECT_EQ(scan_perf_map(file, history), 1);
  const auto name = [&](uint64_t address) {
    return read_perf_map_symbol(file, *history.find(RuntimeAddress(address), 5, 6).code)->name;
  };
  EXPECT_EQ(name(0x100), "old");
  EXPECT_EQ(name(0x117), "new (int, long)");
}

TEST(CodeHistory, GivesUpOnAFileThatAsksForTooMuch) {
  CodeHistory history({RuntimeAddress(1)});
  for (uint64_t time_ns = 0; time_ns < 300'000; ++time_ns)
    history.place(time_ns, {RuntimeAddress(0), 2});
  EXPECT_TRUE(history.overwhelmed());
  EXPECT_EQ(history.find(RuntimeAddress(1), 299'999, 300'000).code, nullptr);
}

}  // namespace
}  // namespace op::test
