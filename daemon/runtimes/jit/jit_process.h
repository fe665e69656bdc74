#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "daemon/runtimes/jit/jit_view.h"
#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "libop/base/files/unique_fd.h"
#include "libop/perf/records.h"

namespace op {

inline constexpr uint64_t kMaxJitFileBytes = uint64_t{1} << 30;
// Files are stamped by a clock that lags by up to a tick of the kernel.
inline constexpr uint64_t kFileClockLagNs = 30 * kMillisecondNs;

inline bool is_one_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

struct JitFile {
  enum class Format { jitdump, perf_map };
  Format format;
  std::string path;  // as the process sees it
  UniqueFd fd;
  struct stat status {};
  JitView view;
};

// Finds the files in which one process describes its code. Make it as soon as the process is
// known: it holds on to what it needs to read them after the process, or its container, has gone.
class JitProcess {
 public:
  explicit JitProcess(int32_t pid);

  int32_t pid() const { return pid_; }
  // Since the Unix epoch, and never too late; nothing if it had gone before it could be asked.
  std::optional<uint64_t> start_ns() const { return start_ns_; }
  // False once it has gone, even if another process has its pid.
  bool check_running();

  // For reading a file on this process's behalf; valid as long as both objects.
  JitView view(const JitInheritance* inherited) const { return {inner_pid_, &shared_, inherited}; }

  // Opens a jitdump that the process has mapped. Nothing if that is not its own.
  std::optional<JitFile> open_mapped_dump(const MappingRecord& mapping) const;
  void add_dump(JitFile dump);

  // Those that exist and can be trusted, jitdumps first. A file last written before
  // `not_before_ns` was left by an earlier process with this pid. `refuse` hears of the others.
  std::vector<JitFile> open_files(uint64_t not_before_ns, const Notify& refuse) const;

 private:
  // Finds its shared memory, and the dumps from before the recording, of which no record tells.
  void read_mappings();

  int32_t pid_;
  int32_t inner_pid_;  // in its own pid namespace
  std::optional<uid_t> user_;
  std::optional<uint64_t> birth_ns_;  // since the boot; tells it from the next process of its pid
  std::optional<uint64_t> start_ns_;
  UniqueFd temporary_directory_;  // its /tmp, if that is not ours
  std::vector<JitFile> mapped_dumps_;
  RuntimeRanges shared_;
};

}  // namespace op
