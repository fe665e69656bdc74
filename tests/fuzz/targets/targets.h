#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/error.h"
#include "libop/session/profile.h"

namespace op::fuzz {

using Inputs = std::vector<std::string>;

// One parser, as the fuzzer and the replay of its findings see it.
struct Target {
  std::string_view name;
  // False if the parser refused the input. Whatever it throws is a finding.
  bool (*parse)(std::string_view input);
  // Inputs that it accepts.
  Inputs (*seeds)();
};

extern const Target kSampleFile, kLegacyFile, kPerfData, kRingRecords, kCfi, kElf, kLoadedElf,
    kSleeper, kLineTable, kJitdump, kPerfMap, kEventSpec, kProfileSpec, kDaemonrc, kControl,
    kGoTable, kSymbolNames, kHeapLane, kFleetReplies, kProbeList, kPythonFrames, kPythonSource;

inline constexpr const Target* kTargets[] = {
    &kSampleFile,   &kLegacyFile, &kPerfData,     &kRingRecords, &kCfi,         &kElf,
    &kLoadedElf,    &kSleeper,    &kLineTable,    &kJitdump,     &kPerfMap,     &kEventSpec,
    &kProfileSpec,  &kDaemonrc,   &kControl,      &kGoTable,     &kSymbolNames, &kHeapLane,
    &kFleetReplies, &kProbeList,  &kPythonFrames, &kPythonSource};

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

// False if `parse` throws Error, which is how a parser refuses its input.
template <typename Parse>
bool accepts(Parse parse) {
  try {
    parse();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// An input that stands for several files has this between them.
inline const std::string kNextPart = "\n--\n";

inline std::string_view take_part(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find(kNextPart));
  input.remove_prefix(std::min(part.size() + kNextPart.size(), input.size()));
  return part;
}

// A record of a perf.data that has no trailer.
std::string perf_own_record(uint32_t type, const std::string& body);

// Requires that the profile's counts come back from the chunks that they are stored in.
void require_storable(const Profile& profile, size_t event_count);

}  // namespace op::fuzz
