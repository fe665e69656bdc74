#include "libpp/compare/function_pairs.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libpp/compare/image_pairs.h"
#include "libpp/compare/stable_names.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

// A bit for each side.
using SideSet = uint8_t;
constexpr SideSet kBothSides = 3;

// The images of both sides that have one key.
struct PairedImage {
  std::string name;
  std::optional<ImageIdentity> build;
  bool was_rebuilt = false;  // JIT code always is
  SideSet has_names = 0;
  SideSet lacks_names = 0;  // for want of its binary or its symbols
  SideSet is_stripped = 0;
  std::optional<PairId> as_application;
  // Indexes of Pairing::names_, by mangled name without clone suffixes, and by demangled name.
  absl::flat_hash_map<std::string_view, uint32_t> by_symbol;
  absl::flat_hash_map<std::string, uint32_t> by_name;

  // One stripped build has the same names on both sides, whichever of them were sampled.
  bool is_named_on_one_side() const {
    if (!was_rebuilt && is_stripped == kBothSides) return false;
    return has_names != 0 && (lacks_names & ~has_names) != 0;
  }
};

struct StableName {
  FunctionPair pair;
  PairedImage* image = nullptr;
  SideSet sides = 0;
};

bool has_lost_names(const ResolvedProfile& profile, ImageId image) {
  return std::ranges::any_of(profile.symbolizer().problems(image), [](const ImageProblem& problem) {
    return problem.is_unusable_binary() || problem.kind == ImageProblem::Kind::no_symbols;
  });
}

class Pairing {
 public:
  // Gives the index of each function's name.
  std::vector<uint32_t> add_side(const ResolvedProfile& profile,
                                 const std::vector<std::string>& keys, SideSet side) {
    std::vector<PairedImage*> images(keys.size());
    std::vector<uint32_t> names;
    for (FunctionId id = 0; id < profile.function_count(); ++id) {
      const Function& function = profile.function(id);
      PairedImage*& image = images[function.image];
      if (image == nullptr) {
        image = &add_image(profile.image_of(id), keys[function.image]);
        if (has_lost_names(profile, function.image)) image->lacks_names |= side;
        if (profile.symbolizer().image(function.image).is_stripped()) image->is_stripped |= side;
      }
      if (function.kind == Function::Kind::symbol) image->has_names |= side;
      names.push_back(name_of(function, profile.image_of(id), *image));
      names_[names.back()].sides |= side;
    }
    return names;
  }

  // Gives each name's pair. Numbered siblings, such as the lambdas of one function, stay apart
  // only if both builds have the same numbers; otherwise none can be trusted to mean the same.
  std::vector<PairId> make_pairs(FunctionPairs& result) {
    struct Family {
      std::vector<uint32_t> members;
      bool renumbered = false;
    };
    std::map<std::pair<const PairedImage*, std::string>, Family> families;
    std::vector<decltype(families)::value_type*> family_of(names_.size());
    for (uint32_t id = 0; id < names_.size(); ++id) {
      const StableName& name = names_[id];
      const bool whole_image = name.image->is_named_on_one_side();
      if (!whole_image && !name.image->was_rebuilt) continue;
      std::string shared = whole_image ? kAllFunctions : without_serial_numbers(name.pair.name);
      // Unlike a serial number, a position that both sides have is hardly another function's.
      if (name.sides != kBothSides) shared.resize(without_source_position(shared).size());
      if (shared == name.pair.name) continue;
      family_of[id] = &*families.try_emplace({name.image, std::move(shared)}).first;
      family_of[id]->second.members.push_back(id);
      family_of[id]->second.renumbered |= whole_image || name.sides != kBothSides;
    }

    std::vector<PairId> pairs(names_.size());
    for (uint32_t id = 0; id < names_.size(); ++id) {
      FunctionPair& pair = names_[id].pair;
      if (family_of[id] != nullptr) {
        const auto& [key, family] = *family_of[id];
        if (family.renumbered && family.members.front() != id) {
          pairs[id] = pairs[family.members.front()];
          continue;
        }
        if (family.renumbered && family.members.size() > 1) pair = {.name = key.second};
      }
      pair.image = names_[id].image->name;
      pairs[id] = result.pairs.size();
      result.pairs.push_back(std::move(pair));
    }
    return pairs;
  }

  std::vector<PairId> pair_applications(const Profile& profile,
                                        const std::vector<std::string>& keys,
                                        FunctionPairs& result) {
    std::vector<PairId> pairs(keys.size());
    for (const Context& context : profile.contexts) {
      std::optional<PairId>& pair = images_[keys[context.application]].as_application;
      if (!pair) {
        const std::string name(image_name(profile.images[context.application], false));
        pair = result.pairs.size();
        result.pairs.push_back({.name = name, .image = name});
      }
      pairs[context.application] = *pair;
    }
    return pairs;
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> warnings;
    for (const auto& [key, image] : images_) {
      if (!image.is_named_on_one_side()) continue;
      warnings.push_back(
          fmt::format("warning: only one side has the names of {}, so it is compared as a whole.",
                      printable(image.name)));
    }
    return warnings;
  }

 private:
  PairedImage& add_image(const Image& image, const std::string& key) {
    PairedImage& paired = images_[key];
    const ImageTraits& traits = traits_of(image);
    if (!paired.build) {
      paired.name = traits.name_across_runs.empty() ? image_name(image, false) : key;
      paired.build = image.identity;
    }
    paired.was_rebuilt |= traits.is_generated || paired.build != image.identity;
    return paired;
  }

  uint32_t name_of(const Function& function, const Image& image, PairedImage& paired) {
    const bool is_nameless = function.kind == Function::Kind::rest;
    const bool is_generated = traits_of(image).is_generated || traits_of(image).is_script;
    std::string_view symbol = function.name;
    // Its own name may hold a path or a process's number.
    if (is_nameless) {
      symbol = traits_of(image).is_its_own_symbol ? paired.name : std::string_view(kNoSymbols);
    }
    // In Java or Go, main.cold is a function like any other.
    if (!is_generated && function.language != Language::go) symbol = without_clone_suffixes(symbol);

    const auto [known, is_new_symbol] = paired.by_symbol.try_emplace(symbol);
    if (is_new_symbol) {
      const auto [entry, is_new] = paired.by_name.try_emplace(
          demangle(symbol, Demangling::normal, function.language), names_.size());
      if (is_new) names_.push_back({{.name = entry->first, .is_nameless = is_nameless}, &paired});
      known->second = entry->second;
    }
    return known->second;
  }

  std::map<std::string, PairedImage> images_;
  std::vector<StableName> names_;
};

}  // namespace

FunctionPairs pair_functions(const ResolvedProfile& before, const ResolvedProfile& after,
                             bool one_program) {
  const ImageKeys keys = pair_images(before.profile(), after.profile(), one_program);
  Pairing pairing;
  FunctionPairs result;
  // Whichever side comes first gives its names to the images.
  result.after.of_function = pairing.add_side(after, keys.after, 1);
  result.before.of_function = pairing.add_side(before, keys.before, 2);
  const std::vector<PairId> pairs = pairing.make_pairs(result);
  for (SidePairs* side : {&result.before, &result.after}) {
    for (PairId& id : side->of_function) id = pairs[id];
  }
  result.after.of_application = pairing.pair_applications(after.profile(), keys.after, result);
  result.before.of_application = pairing.pair_applications(before.profile(), keys.before, result);
  result.warnings = pairing.warnings();
  return result;
}

}  // namespace op
