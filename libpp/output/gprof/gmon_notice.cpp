#include <elf.h>
#include <fmt/core.h>

#include <set>

#include "libop/elf/symbols/raw_symbols.h"
#include "libpp/output/gprof/gmon.h"

namespace op {
namespace {

constexpr uint64_t kMostMisplacedPercent = 5;

// gprof 2.40 takes most of these for labels: f.cold, f.isra.0, f.part.0, many of Rust's names.
bool gprof_may_skip(const RawSymbol& symbol) {
  return symbol.binding == STB_LOCAL && symbol.name.find_first_of(".$") != std::string_view::npos;
}

uint64_t samples_in_skipped_functions(const GmonProfile& profile, const RawSymbols& symbols) {
  std::map<uint64_t, uint64_t> skipped;  // sizes, by address
  std::set<uint64_t> kept;
  for (size_t i = 0; i < symbols.size(); ++i) {
    const RawSymbol symbol = symbols[i];
    if (symbol.type != STT_FUNC) continue;
    if (gprof_may_skip(symbol)) {
      skipped[symbol.address.value] = symbol.size;
    } else {
      kept.insert(symbol.address.value);
    }
  }
  uint64_t samples = 0;
  for (const auto& [start, size] : skipped) {
    if (kept.contains(start)) continue;
    for (auto at = profile.samples.lower_bound(start);
         at != profile.samples.end() && at->first - start < size; ++at) {
      samples += at->second;
    }
  }
  return samples;
}

}  // namespace

std::optional<std::string> skipped_functions_notice(const GmonProfile& profile,
                                                    const ElfFile& binary) {
  const Section* table = binary.find_section(".symtab");
  if (table == nullptr) return std::nullopt;
  uint64_t all = 0;
  for (const auto& [address, samples] : profile.samples) all += samples;
  const uint64_t skipped = samples_in_skipped_functions(profile, RawSymbols(binary, *table));
  if (skipped * 100 <= all * kMostMisplacedPercent) return std::nullopt;
  return fmt::format(
      "warning: {}% of the samples are in local functions with names such as f.part.0, which "
      "gprof may charge to their neighbours. Give it every name: "
      "nm PROGRAM | sed 's/ W / T /' > names; gprof -S names PROGRAM",
      skipped * 100 / all);
}

}  // namespace op
