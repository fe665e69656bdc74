#pragma once

#include <fmt/core.h>

#include <string>

#include "tests/support/paths.h"

namespace op::test {

// The parts of /proc and /sys that describe a machine's CPUs and counters.
class FakeMachine {
 public:
  const Path& root() const { return dir_.path(); }

  void write(const std::string& relative, const std::string& text) const {
    std::filesystem::create_directories((root() / relative).parent_path());
    write_file(root() / relative, text + "\n");
  }

  void add_x86_cpu(std::string_view vendor, int family, int model, int stepping = 0) {
    add_cpu(fmt::format("vendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\nstepping\t: {}", vendor,
                        family, model, stepping));
  }
  void add_arm_cpu(int part) {
    add_cpu(fmt::format("CPU implementer\t: 0x41\nCPU part\t: {:#x}", part));
  }

  void add_pmu(const std::string& name, int type, const std::string& cpus = "") const {
    write_pmu_file(name + "/type", std::to_string(type));
    if (!cpus.empty()) write_pmu_file(name + "/cpus", cpus);
  }
  void write_pmu_file(const std::string& relative, const std::string& text) const {
    write("sys/bus/event_source/devices/" + relative, text);
  }

  // Two large cores of PMU type 4, and two small ones of type 10.
  void become_alder_lake() {
    for (int cpu = 0; cpu < 4; ++cpu) add_x86_cpu("GenuineIntel", 6, 0x97);
    add_pmu("cpu_core", 4, "0-1");
    add_pmu("cpu_atom", 10, "2-3");
  }

 private:
  void add_cpu(const std::string& fields) {
    cpuinfo_ += fmt::format("processor\t: {}\n{}\n\n", cpus_++, fields);
    write("proc/cpuinfo", cpuinfo_);
  }

  TempDir dir_;
  std::string cpuinfo_;
  int cpus_ = 0;
};

}  // namespace op::test
