#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "daemon/collect/record_queue.h"
#include "libop/base/addresses.h"

namespace op {

inline constexpr uint64_t kMaxJitRecords = 8'000'000;
inline constexpr uint64_t kMaxJitCodeBytes = uint64_t{1} << 30;  // of one piece
inline constexpr size_t kMaxJitNameBytes = 4096;

// One piece of code at one place. Its name, bytes and lines stay in the file until it is hit.
struct JitCode {
  RuntimeAddress start;
  uint64_t size = 0;
  uint64_t record = 0;        // where the file describes it
  uint64_t lines_record = 0;  // 0 if it has no lines
};

// Which code was at each of a few addresses, and when. It keeps nothing about other addresses,
// so its size follows what was sampled and not what the runtime compiled.
class CodeHistory {
 public:
  explicit CodeHistory(std::vector<RuntimeAddress> addresses);

  bool wants(RuntimeAddress start, uint64_t size) const;

  // From `time_ns` on, `code` hides what was at its addresses. Of two with the same time, the
  // later call wins.
  void place(uint64_t time_ns, const JitCode& code);
  // The code that was last placed at `start` is gone.
  void remove(uint64_t time_ns, RuntimeAddress start);

  // A parser calls it for each record, and stops when it gives false.
  bool count_record() { return ++records_ <= kMaxJitRecords && !overwhelmed(); }
  // Whether the file asked for more work or memory than any real runtime's does. Nothing is found
  // from then on.
  bool overwhelmed() const;

  struct Finding {
    const JitCode* code = nullptr;  // the only code that was there
    bool ambiguous = false;         // there were several
  };
  // What was at `address` in any part of [begin_ns, end_ns).
  Finding find(RuntimeAddress address, uint64_t begin_ns, uint64_t end_ns) const;

  // For a parser that learns late where code is described.
  std::vector<JitCode>& codes() { return codes_; }

 private:
  static constexpr uint32_t kNothing = 0xffffffff;
  struct Change {
    uint64_t time_ns;
    uint32_t code;
  };

  size_t first_at_or_after(RuntimeAddress address) const;
  void record(std::vector<Change>& changes, Change change);

  std::vector<RuntimeAddress> addresses_;     // ascending
  std::vector<std::vector<Change>> changes_;  // for each of them, by time
  std::vector<JitCode> codes_;
  absl::flat_hash_map<RuntimeAddress, uint32_t> last_placed_at_;
  uint64_t change_count_ = 0;
  uint64_t steps_ = 0;
  uint64_t records_ = 0;
};

}  // namespace op
