#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "libop/elf/elf_file.h"
#include "libpp/report/profile_request.h"

namespace op {

// One binary's profile as gprof sees it, by link-time address.
struct GmonProfile {
  bool is_64_bit = true;
  std::string unit = "samples";
  uint32_t rate = 1;                                       // how many of `samples` make one unit
  std::map<uint64_t, uint64_t> samples;                    // never empty
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> arcs;  // by call site and callee
};

// Throws unless the specification leaves one binary and one event. `threshold` drops functions.
GmonProfile build_gmon_profile(const Specification& specification, const ProfileRequest& request,
                               double threshold, const Notify& notify);

// A line for stderr if gprof, left to itself, would give many samples to the wrong function.
std::optional<std::string> skipped_functions_notice(const GmonProfile& profile,
                                                    const ElfFile& binary);

// The bytes of a gmon.out.
std::string format_gmon(const GmonProfile& profile);

}  // namespace op
