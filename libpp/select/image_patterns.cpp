#include "libpp/select/image_patterns.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/session/image_traits.h"

namespace op {
namespace {

std::string real_path(const Path& path) {
  std::error_code error;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
}

// A wrapper script may come first on PATH, so all of them count.
std::set<std::string> real_paths_of_command(const std::string& command) {
  const char* search_path = std::getenv("PATH");
  if (search_path == nullptr || command.find('/') != std::string::npos) return {};
  std::set<std::string> paths;
  for (const std::string& directory : split(search_path, ':')) {
    const Path candidate = Path(directory) / command;
    if (access(candidate.c_str(), X_OK) == 0) paths.insert(real_path(candidate));
  }
  return paths;
}

// "/lib/modules/6.1/snd-pcm.ko.xz" is the module "/snd_pcm".
std::string module_path(std::string_view pattern) {
  const std::string_view file = base_name(pattern);
  std::string path = "/" + std::string(file.substr(0, file.rfind(".ko")));
  std::replace(path.begin(), path.end(), '-', '_');
  return path;
}

bool is_named_literally(const Image& image, const std::string& pattern) {
  if (image.path == pattern || image_name(image, false) == pattern) return true;
  if (image.region) return image.path.starts_with(pattern + " (");
  return traits_of(image).lookup == ImageTraits::Lookup::module_file &&
         image.path == module_path(pattern);
}

bool fits_glob(const Image& image, const std::string& pattern) {
  const std::string name(image_name(image, false));
  return fnmatch(pattern.c_str(), image.path.c_str(), 0) == 0 ||
         fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace

std::string_view image_name(const Image& image, bool long_name) {
  // A task's name, such as "kworker/0:1", is not a path.
  return long_name || traits_of(image).path_is_a_name ? image.path : base_name(image.path);
}

std::vector<bool> match_images(const std::vector<Image>& images,
                               const std::vector<std::string>& patterns) {
  std::vector<bool> matches(images.size());
  const auto mark = [&](const auto& is_match) {
    bool any = false;
    for (size_t i = 0; i < images.size(); ++i) {
      if (is_match(images[i])) matches[i] = any = true;
    }
    return any;
  };
  for (const std::string& pattern : patterns) {
    // Each reading is tried only if the plainer ones find nothing: "[vdso]" is not a glob.
    const std::string resolved = real_path(pattern);
    if (mark([&](const Image& image) {
          return image.path == resolved || is_named_literally(image, pattern);
        })) {
      continue;
    }
    if (mark([&](const Image& image) { return fits_glob(image, pattern); })) continue;
    const std::set<std::string> commands = real_paths_of_command(pattern);
    if (mark([&](const Image& image) { return commands.contains(image.path); })) continue;
    // "python3" for python3.11, which a version manager keeps off PATH.
    mark([&](const Image& image) { return fits_glob(image, pattern + ".[0-9]*"); });
  }
  return matches;
}

}  // namespace op
