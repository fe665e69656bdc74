#include "daemon/runtimes/jit/jit_symbols.h"

#include <algorithm>
#include <bit>

#include "daemon/runtimes/jit/perf_map.h"
#include "daemon/sources/proc/public_files.h"
#include "libop/base/checksum.h"

namespace op {
namespace {

// Each piece of code needs a range of its own in PID.jo, and the same one in every flush. A hash
// gives that with nothing to remember; in 62 bits, ranges do not meet.
FileOffset place_in_image(const SavedSymbol& symbol) {
  const uint64_t hash =
      checksum(symbol.code, checksum(symbol.name, symbol.address.value ^ (symbol.size << 34)));
  return FileOffset((hash >> 2) & ~(std::bit_ceil(symbol.size) - 1));
}

bool found_any(const CodeHistory::Finding& finding) {
  return finding.code != nullptr || finding.ambiguous;
}

// A perf map has no times, so only the memory that was there at the fork can be taken as inherited.
std::vector<RuntimeAddress> addresses_in_view(const JitFile& file,
                                              std::vector<RuntimeAddress> addresses) {
  const JitInheritance* inherited = file.view.inherited;
  if (inherited != nullptr && file.format == JitFile::Format::perf_map) {
    std::erase_if(addresses, [&](RuntimeAddress at) { return !inherited->memory.contains(at); });
  }
  return addresses;
}

}  // namespace

JitSymbols::Source::Source(const JitFile& file, const std::vector<RuntimeAddress>& addresses)
    : window(file.fd.get(), static_cast<uint64_t>(file.status.st_size)),
      history(addresses_in_view(file, addresses)),
      inherited(file.view.inherited) {}

CodeHistory::Finding JitSymbols::Source::find(RuntimeAddress address, uint64_t begin_ns,
                                              uint64_t end_ns) const {
  return inherited != nullptr && !dump ? history.find(address, 0, kEndOfTime)
                                       : history.find(address, begin_ns, end_ns);
}

JitSymbols::JitSymbols(const std::vector<JitFile>& files,
                       const std::vector<RuntimeAddress>& addresses, Settings settings,
                       const Notify& refuse) {
  for (const JitFile& file : files) {
    Source& source = sources_.emplace_back(file, addresses);
    source.keep_code = settings.keep_private_code || anyone_could_read(file.fd.get());
    if (file.format == JitFile::Format::perf_map && source.inherited != nullptr) {
      scan_inherited_perf_map(source.window, source.history);
    } else if (file.format == JitFile::Format::perf_map) {
      overlaps_ += scan_perf_map(source.window, source.history);
      own_map_is_behind_ = !settings.is_last_chance && !perf_map_looks_whole(source.window);
    } else if (source.dump.emplace(source.window, file.path, file.view).is_sound()) {
      const uint64_t known_until_ns = source.dump->scan(source.history);
      if (!settings.is_last_chance) known_until_ns_ = std::min(known_until_ns_, known_until_ns);
    } else {
      refuse(file.path + " is not a jitdump file");
    }
    if (source.history.overwhelmed()) refuse(file.path + " has too many entries");
  }
}

JitSymbols::Answer JitSymbols::look_up(RuntimeAddress address, uint64_t begin_ns, uint64_t end_ns) {
  // What the runtime has yet to write out may have replaced this code.
  if (end_ns > known_until_ns_) return {.may_come_later = true};
  const Source* last_to_know = nullptr;
  for (Source& source : sources_) {
    // A file with times knows better than the same process's map without them.
    if (last_to_know != nullptr && last_to_know->inherited == source.inherited) continue;
    if (source.inherited != nullptr && own_map_is_behind_) break;
    const CodeHistory::Finding finding = source.find(address, begin_ns, end_ns);
    if (finding.code != nullptr) {
      const SavedSymbol* symbol = symbol_of(source, *finding.code);
      if (symbol == nullptr) return {.may_come_later = true};
      return {symbol, symbol->offset + (address - finding.code->start), false, source.inherited};
    }
    if (found_any(source.find(address, 0, end_ns))) return {.may_come_later = !finding.ambiguous};
    if (found_any(source.find(address, 0, kEndOfTime))) last_to_know = &source;
  }
  return {.may_come_later = true};
}

bool JitSymbols::may_name(RuntimeAddress address, uint64_t begin_ns, uint64_t end_ns) const {
  return begin_ns < known_until_ns_ &&
         std::any_of(sources_.begin(), sources_.end(), [&](const Source& source) {
           return found_any(source.find(address, begin_ns, end_ns));
         });
}

const SavedSymbol* JitSymbols::symbol_of(Source& source, const JitCode& code) {
  // Past this much in one flush, symbols keep only their names.
  constexpr uint64_t kMaxDetailBytes = 32 << 20;
  auto [entry, is_new] = source.symbols.try_emplace(&code);
  std::optional<SavedSymbol>& symbol = entry->second;
  if (is_new) {
    symbol = source.dump ? source.dump->read_symbol(code, source.keep_code)
                         : read_perf_map_symbol(source.window, code);
    if (!symbol) return nullptr;
    symbol->offset = place_in_image(*symbol);
    symbol_bytes_ += symbol->code.size();
    for (const SavedLine& line : symbol->lines) symbol_bytes_ += sizeof(line) + line.file.size();
    if (symbol_bytes_ > kMaxDetailBytes) {
      symbol = SavedSymbol{symbol->offset, symbol->size, symbol->name, symbol->address};
    }
  }
  return symbol ? &*symbol : nullptr;
}

}  // namespace op
