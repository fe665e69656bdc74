#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "libop/session/dimension.h"
#include "libop/session/ledger.h"
#include "libop/session/metric.h"

namespace op {

struct MachineInfo {
  std::string cpu_type;  // OProfile's short name: "x86-64/hammer"
  std::string cpu_name;  // its printed name: "AMD64 processors"
  std::string cpu_model;
  double cpu_mhz = 0;
  uint32_t cpu_count = 0;
  std::string architecture;  // as uname prints it
  std::string kernel_release;
  std::string host_name;

  bool operator==(const MachineInfo&) const = default;
};

// The numbers are stored.
enum class UnwindMethod : uint8_t { none = 0, frame_pointers = 1, dwarf = 2 };

// By pid: the last arguments that each process was seen with, joined by spaces.
using CommandLines = std::map<int32_t, std::string>;

// One recording. --append, and each start of the daemon, adds another to the session.
struct RunInfo {
  std::string recorder;  // "operf", "oprofiled" or "opimport"; "OProfile" in a legacy session
  std::string recorder_version;
  std::vector<std::string> command;  // the recorder's arguments
  std::string target;                // the profiled command line, "pid 42" or "the whole system"
  uint64_t start_ns = 0;             // since the Unix epoch
  uint64_t end_ns = 0;               // of the last flush
  bool finished = false;             // false while it runs, and after a crash
  UnwindMethod unwind = UnwindMethod::none;
  uint32_t stack_copy_bytes = 0;
  Ledger ledger;
  CommandLines command_lines;  // of the processes that have samples, as far as they may be kept

  bool operator==(const RunInfo&) const = default;
};

// operf's, and that of a session which does not say.
inline DimensionSet default_separation() {
  return {dimension::kLibrary, dimension::kKernel};
}

// How a session describes itself.
struct SessionInfo {
  uint32_t format_version = 0;  // of OProfile's sample files, if `legacy`
  bool legacy = false;
  MachineInfo machine;
  // What reports keep apart unless told to merge. Samples always carry every dimension.
  DimensionSet separation = default_separation();
  std::vector<Metric> metrics;
  Dimensions declared;  // by its sources; their values are the labels of contexts
  std::vector<RunInfo> runs;

  Dimensions dimensions() const;  // the built-in ones, then those declared
  void declare(const Dimensions& more);
  Ledger ledger() const;  // of all runs
};

}  // namespace op
