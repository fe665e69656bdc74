#include "libpp/compare/image_pairs.h"

#include <algorithm>
#include <map>
#include <set>

#include "libop/session/image_traits.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

std::string_view versionless_name(const Image& image) {
  const std::string_view name = image_name(image, false);
  const size_t version = name.find(".so.");
  return version == std::string_view::npos ? name : name.substr(0, version + 3);
}

std::vector<std::string> keys_beside(const Profile& profile, const Profile& other) {
  std::set<std::string_view> other_paths;
  for (const Image& image : other.images) other_paths.insert(image.path);
  std::vector<std::string> keys;
  for (const Image& image : profile.images) {
    const std::string_view fixed = traits_of(image).name_across_runs;
    keys.emplace_back(!fixed.empty()                     ? fixed
                      : other_paths.contains(image.path) ? image.path
                                                         : versionless_name(image));
  }
  return keys;
}

using WeightsByKey = std::map<std::string, uint64_t>;

WeightsByKey application_weights(const Profile& profile, const std::vector<std::string>& keys) {
  std::vector<uint64_t> by_image(keys.size());
  for (const Count& count : profile.counts) {
    by_image[profile.contexts[count.context].application] += count.weight;
  }
  WeightsByKey weights;
  for (ImageId id = 0; id < keys.size(); ++id) {
    if (by_image[id] != 0) weights[keys[id]] += by_image[id];
  }
  return weights;
}

// The one with most of the cost, unless the other side ran it too.
const std::string* lone_main_application(const WeightsByKey& weights, const WeightsByKey& other) {
  uint64_t whole = 0;
  for (const auto& [key, weight] : weights) whole += weight;
  for (const auto& [key, weight] : weights) {
    if (weight > whole / 2 && !other.contains(key)) return &key;
  }
  return nullptr;
}

}  // namespace

ImageKeys pair_images(const Profile& before, const Profile& after, bool one_program) {
  ImageKeys keys{keys_beside(before, after), keys_beside(after, before)};
  if (!one_program) return keys;
  const WeightsByKey ran_before = application_weights(before, keys.before);
  const WeightsByKey ran_after = application_weights(after, keys.after);
  const std::string* old_key = lone_main_application(ran_before, ran_after);
  const std::string* new_key = lone_main_application(ran_after, ran_before);
  if (old_key != nullptr && new_key != nullptr)
    std::ranges::replace(keys.before, *old_key, *new_key);
  return keys;
}

}  // namespace op
