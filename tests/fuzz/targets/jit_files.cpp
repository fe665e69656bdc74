// What a runtime says about its code: a jitdump, or a perf map.
#include "daemon/runtimes/jit/jitdump.h"
#include "daemon/runtimes/jit/perf_map.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/synthetic_records.h"

namespace op::fuzz {
namespace {

const std::vector<RuntimeAddress> kJitSamples = {RuntimeAddress(0), RuntimeAddress(0x1004),
                                                 RuntimeAddress(0x1010), RuntimeAddress(0x2004),
                                                 RuntimeAddress(UINT64_MAX)};

// Gives whether any sample had a name.
template <typename ReadSymbol>
bool name_jit_samples(const CodeHistory& history, ReadSymbol read_symbol) {
  bool has_name = false;
  for (const RuntimeAddress address : kJitSamples) {
    for (const uint64_t time_ns : {0, 15, 25, 1000}) {
      const JitCode* code = history.find(address, time_ns, time_ns + 2).code;
      if (code == nullptr) continue;
      require(address >= code->start && address - code->start < code->size,
              "code holds the address that it was found for");
      const std::optional<SavedSymbol> symbol = read_symbol(*code);
      if (!symbol) continue;
      require(symbol->name.size() <= kMaxJitNameBytes, "a name has a limit");
      require(symbol->code.empty() || symbol->code.size() == symbol->size, "code is kept whole");
      for (const SavedLine& line : symbol->lines) {
        require(line.offset < symbol->size, "a line is inside its function");
      }
      has_name = true;
    }
  }
  return has_name;
}

bool parse_jitdump(std::string_view input) {
  FileWindow file(input);
  Jitdump dump(file);
  CodeHistory history(kJitSamples);
  dump.scan(history);
  return name_jit_samples(history,
                          [&](const JitCode& code) { return dump.read_symbol(code, true); });
}

Inputs jitdump_seeds() {
  using test::RecordWriter;
  const auto record = [](uint32_t type, uint64_t time_ns, const std::string& body) {
    return RecordWriter::pack(type, static_cast<uint32_t>(16 + body.size()), time_ns) + body;
  };
  const auto load = [&](uint64_t time_ns, uint64_t address, const std::string& name, size_t size) {
    return record(0, time_ns,
                  RecordWriter::pack(7U, 7U, address, address, size, 1UL) + name + '\0' +
                      std::string(size, '\x90'));
  };
  const std::string script = "/a/script/of/some/length.js";
  const std::string records =
      record(2, 9,
             RecordWriter::pack(0x1000UL, 2UL, 0x1040UL, 3U, 0U) + script + '\0' +
                 RecordWriter::pack(0x1042UL, 4U, 0U) + "\xff" + '\0') +
      load(10, 0x1000, "JS:*hot " + script + ":4:21", 80) +
      record(1, 20, RecordWriter::pack(7U, 7U, 0x2000UL, 0x1000UL, 0x2000UL, 80UL, 1UL)) +
      load(30, 0x2000, "", 0);
  Inputs seeds;
  for (const uint32_t padding : {0U, 0xdeadbeef}) {  // the second marks V8's
    seeds.push_back(RecordWriter::pack(0x4a695444U, 1U, 40U, 62U, padding, 7U, 1UL, 0UL) + records);
  }
  return seeds;
}

bool parse_perf_map(std::string_view input) {
  FileWindow file(input);
  CodeHistory history(kJitSamples);
  scan_perf_map(file, history);
  return name_jit_samples(history,
                          [&](const JitCode& code) { return read_perf_map_symbol(file, code); });
}

Inputs perf_map_seeds() {
  return {"1000 20 first\n0x1008 0X10 second name\r\n2000\t8 third\nffffffffffffff00 100 top\n20"};
}

}  // namespace

const Target kJitdump{"jitdump", parse_jitdump, jitdump_seeds};
const Target kPerfMap{"perf_map", parse_perf_map, perf_map_seeds};

}  // namespace op::fuzz
