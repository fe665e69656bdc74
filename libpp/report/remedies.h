#pragma once

#include <string>
#include <string_view>

#include "libop/session/session_info.h"
#include "libpp/symbolize/languages/language.h"

// What to do about the faults that notices.h finds in a recording.
namespace op {

// A remedy names the flags of whichever program took the samples.
enum class SampledBy { operf, daemon, perf };
SampledBy sampled_by(const SessionInfo& info);

// `cause` is one of the ledger's. The sentence begins with a space, and is empty if nothing helps.
std::string_view remedy_for_loss(std::string_view cause, SampledBy recorder);

// How to have the runtime of `program` name its JIT code.
std::string remedy_for_nameless_code(std::string_view program, SampledBy recorder);

// Where most of the cut stacks end.
struct CutPlace {
  std::string_view program;
  bool is_generated = false;
  Language language = Language::unknown;

  auto operator<=>(const CutPlace&) const = default;
};

std::string remedy_for_cut(std::string_view cause, const SessionInfo& info, const CutPlace& place);

}  // namespace op
