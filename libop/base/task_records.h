#pragma once

#include <cstdint>
#include <string_view>

#include "libop/base/addresses.h"

// What processes and threads do, whoever tells of it. The views belong to the teller.
namespace op {

enum class CpuMode : uint8_t { user, kernel, guest, other };  // other: a hypervisor

// Which file the kernel saw; zeros where it did not say.
struct FileId {
  uint32_t major = 0;
  uint32_t minor = 0;
  uint64_t inode = 0;
  uint64_t generation = 0;

  bool operator==(const FileId&) const = default;
};

struct MappingRecord {
  int32_t pid = -1;
  int32_t tid = -1;
  CpuMode mode = CpuMode::user;  // kernel: the kernel or a module, as perf writes them
  bool executable = true;
  RuntimeAddress start;
  uint64_t size = 0;
  FileOffset offset;
  std::string_view path;
  FileId file;
  std::string_view build_id;  // raw bytes, in place of `file`
};

struct NameRecord {
  int32_t pid = -1;
  int32_t tid = -1;
  std::string_view name;
  bool is_exec = false;
};

// A new process if pid differs from parent_pid, else a new thread.
struct ForkRecord {
  int32_t pid = -1;
  int32_t tid = -1;
  int32_t parent_pid = -1;
  int32_t parent_tid = -1;
  bool synthesized = false;  // by perf, for a task that was already running
};

struct ExitRecord {
  int32_t pid = -1;
  int32_t tid = -1;
};

}  // namespace op
