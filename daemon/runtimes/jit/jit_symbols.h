#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "daemon/runtimes/jit/jit_process.h"
#include "daemon/runtimes/jit/jitdump.h"

namespace op {

// What the files of one process say, at one moment, about the addresses that were sampled.
class JitSymbols {
 public:
  struct Settings {
    bool keep_private_code = false;  // bytes from a file that not everyone may read
    bool is_last_chance = false;     // nothing more will be read, so half a record hides nothing
  };

  // Reads each file once, the process's own first. `files` must outlive it. `refuse` hears of those
  // that are no use.
  JitSymbols(const std::vector<JitFile>& files, const std::vector<RuntimeAddress>& addresses,
             Settings settings, const Notify& refuse);

  struct Answer {
    const SavedSymbol* symbol = nullptr;        // valid as long as this object
    FileOffset offset;                          // of the address, in the image PID.jo
    bool may_come_later = false;                // there is no symbol yet
    const JitInheritance* inherited = nullptr;  // null if the process's own files named it
  };
  // For a sample taken in [begin_ns, end_ns) of CLOCK_MONOTONIC.
  Answer look_up(RuntimeAddress address, uint64_t begin_ns, uint64_t end_ns);

  // Whether look_up may give a symbol for some part of this time.
  bool may_name(RuntimeAddress address, uint64_t begin_ns, uint64_t end_ns) const;

  uint64_t overlaps() const { return overlaps_; }

 private:
  struct Source {
    Source(const JitFile& file, const std::vector<RuntimeAddress>& addresses);
    CodeHistory::Finding find(RuntimeAddress address, uint64_t begin_ns, uint64_t end_ns) const;

    FileWindow window;
    CodeHistory history;
    std::optional<Jitdump> dump;
    bool keep_code = false;
    const JitInheritance* inherited;
    std::map<const JitCode*, std::optional<SavedSymbol>> symbols;
  };

  const SavedSymbol* symbol_of(Source& source, const JitCode& code);

  std::deque<Source> sources_;
  uint64_t known_until_ns_ = kEndOfTime;
  bool own_map_is_behind_ = false;
  uint64_t overlaps_ = 0;
  uint64_t symbol_bytes_ = 0;
};

}  // namespace op
