#include "libpp/symbolize/dwarf/split_files.h"

#include <algorithm>
#include <utility>

namespace op {
namespace {

constexpr char kPackageSuffix[] = ".dwp";

void append_paths(std::vector<Path>& paths, const std::vector<Path>& more) {
  paths.insert(paths.end(), more.begin(), more.end());
}

// "a/b/c", "b/c" and "c" for "/a/b/c"; of a long path only the last few.
std::vector<Path> tails_of(const Path& path) {
  constexpr size_t kMaxTails = 12;
  std::vector<Path> tails;
  for (auto part = path.end(); part != path.begin() && tails.size() < kMaxTails;) {
    if ((--part)->has_root_directory()) break;
    tails.push_back(tails.empty() ? *part : *part / tails.back());
  }
  std::reverse(tails.begin(), tails.end());
  return tails;
}

}  // namespace

SplitFiles::SplitFiles(const Image& image, const FoundFile& binary, const FoundFile& source,
                       const BinaryFinder& finder)
    : image_(image), finder_(finder) {
  std::error_code ignored;
  std::vector<Path> files = {binary.path, source.path,
                             std::filesystem::canonical(source.path, ignored)};
  append_paths(files, finder.places_for(image.path));
  for (const Path& file : files) {
    if (!file.empty() && std::count(neighbours_.begin(), neighbours_.end(), file) == 0) {
      neighbours_.push_back(std::filesystem::absolute(file, ignored));
    }
  }
}

// For "libx.so", "libx.so.dwp" is usual, and older versions of rustc write "libx.dwp".
std::vector<Path> SplitFiles::named_packages() const {
  const std::string name = Path(image_.path).filename().string() + kPackageSuffix;
  std::vector<Path> files = neighbours_;
  append_paths(files, finder_.places_for(under_root(kDebugTree, image_.path)));
  if (!image_.identity.build_id.empty()) {
    append_paths(files, finder_.places_for(build_id_path(image_.identity.build_id)));
  }
  std::vector<Path> places;
  for (const Path& file : files) {
    append_paths(places,
                 {file.native() + kPackageSuffix, Path(file).replace_extension(kPackageSuffix),
                  file.parent_path() / name, file.parent_path() / ".debug" / name});
  }
  append_paths(places, finder_.in_image_paths(name));
  return places;
}

// A binary may have been renamed, as Cargo does with what rustc wrote.
std::vector<Path> SplitFiles::other_packages() const {
  std::vector<Path> places = finder_.in_image_paths_ending(kPackageSuffix);
  for (const Path& file : neighbours_) {
    for (const Path& directory : {file.parent_path(), file.parent_path() / "deps"}) {
      std::error_code error;
      for (std::filesystem::directory_iterator at(directory, error);
           !error && at != std::filesystem::directory_iterator(); at.increment(error)) {
        if (at->path().extension() == kPackageSuffix) places.push_back(at->path());
      }
    }
  }
  return places;
}

Path SplitFiles::built_at(const Skeleton& skeleton) const {
  return (Path(image_.path).parent_path() / skeleton.directory / skeleton.dwo_name)
      .lexically_normal();
}

// The compiler's directory may be relative, or the whole tree may have moved with the binary in it.
std::vector<Path> SplitFiles::object_places(const Skeleton& skeleton) const {
  constexpr int kMaxLevelsUp = 6;
  const Path compiled = (skeleton.directory / skeleton.dwo_name).lexically_normal();
  std::vector<Path> places = finder_.in_image_paths(compiled.filename());
  if (compiled.is_relative()) places.push_back(compiled);
  const std::vector<Path> tails = tails_of(compiled);
  for (const Path& file : neighbours_) {
    Path directory = file.parent_path();
    places.push_back(directory / ".debug" / compiled.filename());
    for (int level = 0; level <= kMaxLevelsUp && directory.has_relative_path(); ++level) {
      for (const Path& tail : tails) places.push_back(directory / tail);
      directory = directory.parent_path();
    }
  }
  return places;
}

std::unique_ptr<SplitUnit> SplitFiles::in_packages(const Skeleton& skeleton,
                                                   const std::vector<Path>& more) {
  for (const Path& path : more) {
    if (!tried_packages_.insert(path).second || !finder_.is_sound(image_, path)) continue;
    if (std::unique_ptr<ElfFile> file = ElfFile::open(path)) {
      packages_.push_back({path, DwarfPackage(std::move(file))});
    }
  }
  for (Package& package : packages_) {
    std::unique_ptr<SplitUnit> unit = SplitUnit::open(skeleton, package.contents.unit(skeleton.id));
    if (!unit) continue;
    if (!std::exchange(package.is_used, true)) {
      // An archive has room for a second package under another name.
      const auto earlier = std::count_if(packages_.begin(), packages_.end(),
                                         [](const Package& other) { return other.is_used; }) -
                           1;
      used_.push_back(
          {UsedFile::Role::supplement, package.path,
           image_.path + (earlier == 0 ? "" : "." + std::to_string(earlier)) + kPackageSuffix});
    }
    return unit;
  }
  return nullptr;
}

std::unique_ptr<SplitUnit> SplitFiles::in_objects(const Skeleton& skeleton) {
  const auto first_of = [&](const std::vector<Path>& places) -> std::unique_ptr<SplitUnit> {
    for (const Path& path : places) {
      const std::unique_ptr<ElfFile> file =
          finder_.is_sound(image_, path) ? ElfFile::open(path) : nullptr;
      auto unit = file ? SplitUnit::open(skeleton, DwarfFile::open_split(*file)) : nullptr;
      if (!unit) continue;
      used_.push_back({UsedFile::Role::supplement, path, built_at(skeleton)});
      return unit;
    }
    return nullptr;
  };
  std::unique_ptr<SplitUnit> unit = first_of(finder_.places_for(built_at(skeleton)));
  return unit ? std::move(unit) : first_of(object_places(skeleton));
}

std::unique_ptr<SplitUnit> SplitFiles::find(const Skeleton& skeleton) {
  std::unique_ptr<SplitUnit> unit =
      in_packages(skeleton, tried_packages_.empty() ? named_packages() : std::vector<Path>());
  if (!unit) unit = in_objects(skeleton);
  if (!unit && !std::exchange(tried_other_packages_, true)) {
    unit = in_packages(skeleton, other_packages());
  }
  if (!unit) missing_.push_back(built_at(skeleton));
  return unit;
}

}  // namespace op
