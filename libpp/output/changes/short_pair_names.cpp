#include "libpp/output/changes/short_pair_names.h"

#include "libpp/symbolize/demangle.h"

namespace op {

std::vector<std::string> short_pair_names(const Diff& diff, const ProfileRequest& request) {
  const FunctionPairs& paired = diff.functions;
  std::vector<std::string> names;
  names.reserve(paired.pairs.size());
  for (const FunctionPair& pair : paired.pairs) names.push_back(pair.name);
  if (request.demangling) return names;

  const auto shorten = [&](const ResolvedProfile& profile, const SidePairs& pairs) {
    for (FunctionId id = 0; id < pairs.of_function.size(); ++id) {
      const Function& function = profile.function(id);
      std::string& name = names[pairs.of_function[id]];
      // Some pairs have names of their own making, which stay.
      if (name.find_first_of("(<[") == name.npos || name == kAllFunctions) continue;
      std::string brief = demangle(function.name, Demangling::brief, function.language);
      if (brief != profile.name(id)) name = std::move(brief);
    }
  };
  shorten(diff.after.profile, paired.after);
  shorten(diff.before.profile, paired.before);
  return names;
}

}  // namespace op
