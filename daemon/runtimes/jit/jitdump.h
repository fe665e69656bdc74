#pragma once

#include <optional>

#include "daemon/runtimes/jit/code_history.h"
#include "daemon/runtimes/jit/file_window.h"
#include "daemon/runtimes/jit/jit_view.h"
#include "libop/session/profile.h"

namespace op {

// A file in the format of the kernel's tools/perf/Documentation/jitdump-specification.txt, which
// libopagent writes too. Times are CLOCK_MONOTONIC's.
class Jitdump {
 public:
  // `file` must outlive it. Its `path` can tell which runtime wrote it.
  explicit Jitdump(FileWindow& file, std::string_view path = {}, const JitView& view = {});

  // False if the file is something else. One whose header is not written yet is sound.
  bool is_sound() const { return sound_; }

  // Gives the time up to which the file is known to tell everything. A runtime that buffers its
  // writes leaves half a record at the end; after a whole one, that time is kEndOfTime.
  uint64_t scan(CodeHistory& history);

  // Nothing if the file has been rewritten since the scan. The symbol's offset is left at 0.
  // Code that has moved is described as it was first loaded.
  std::optional<SavedSymbol> read_symbol(const JitCode& code, bool with_bytes);

 private:
  template <typename Visitor>
  uint64_t visit_code(CodeHistory& history, Visitor visitor);
  bool holds_for_view(uint32_t pid, uint32_t tid, uint64_t time_ns, RuntimeAddress address) const;
  void describe_moved_code(CodeHistory& history,
                           const absl::flat_hash_map<uint64_t, std::vector<size_t>>& moved);
  std::vector<SavedLine> read_lines(uint64_t position, const SavedSymbol& symbol);

  FileWindow& file_;
  JitView view_;
  bool sound_ = true;
  uint64_t first_record_ = 0;  // 0 until the header is there
  bool has_times_ = true;
  bool is_v8_ = false;
  bool is_llvm_ = false;
  uint32_t opener_pid_ = 0;
};

}  // namespace op
