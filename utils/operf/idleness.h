#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace op {

// How long a command ran, and how much CPU time the machine had to spare meanwhile.
struct Idleness {
  uint64_t elapsed_ns = 0;
  uint64_t spare_cpu_ns = 0;  // over all CPUs

  // Two such readings give the figures for the time between them.
  static Idleness now();
  Idleness since(const Idleness& start) const;
};

// For a command that used `cpu_ns` and mostly waited, though not for a CPU: what to do about it.
std::optional<std::string> waiting_notice(const Idleness& idleness, uint64_t cpu_ns);

}  // namespace op
