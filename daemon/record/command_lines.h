#pragma once

#include <absl/container/flat_hash_set.h>
#include <sys/types.h>

#include <mutex>
#include <optional>
#include <vector>

#include "libop/session/session_info.h"

namespace op {

// Reads the command lines of the processes that have samples. The collecting thread tells it of
// them, and the flushing thread takes the result.
class CommandLineKeeper {
 public:
  // Only those of the processes of these users; without a list, everyone's.
  explicit CommandLineKeeper(std::optional<std::vector<uid_t>> users) : users_(std::move(users)) {}

  // At its first sample since its fork or exec.
  void note_sampled(int32_t pid);
  void note_exit(int32_t pid);

  // Adds those that have been read since the last call.
  void move_into(CommandLines& lines);

 private:
  std::string read(int32_t pid) const;

  const std::optional<std::vector<uid_t>> users_;
  absl::flat_hash_set<int32_t> sampled_;
  absl::flat_hash_set<int32_t> ended_;  // of those
  size_t bytes_ = 0;

  std::mutex mutex_;
  CommandLines news_;
};

}  // namespace op
