#include "libpp/symbolize/files/binary_finder.h"

#include <elf.h>
#include <sys/stat.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libop/elf/identity.h"
#include "libop/elf/section_contents.h"
#include "libop/elf/vdso.h"
#include "libop/session/image_traits.h"

namespace op {
namespace {

using Status = FoundBinary::Status;

// The kernel writes a module's dashes as underscores.
std::string listing_key(std::string name) {
  if (name.ends_with(".ko")) std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

Status compare_build(const ElfFile& file, const ImageIdentity& recorded, bool at_recorded_path) {
  const auto verdict = [](bool same) { return same ? Status::found : Status::other_build; };
  if (!recorded.build_id.empty() || recorded.size != 0) {
    return verdict(matches(file, {recorded.build_id, recorded.size, recorded.content_hash}));
  }
  struct stat status {};
  fstat(file.fd(), &status);
  // A copy has another inode, so one that the user points to is taken on trust.
  if (recorded.inode != 0) return verdict(!at_recorded_path || status.st_ino == recorded.inode);
  const bool same_time = static_cast<uint64_t>(status.st_mtime) == recorded.mtime_s;
  return recorded.mtime_s == 0 || same_time ? Status::found : Status::other_time;
}

// For a recording that kept no copy, such as an imported one, made under the running kernel.
FoundFile own_vdso(const std::string& build_id) {
  if (build_id.empty()) return {};
  auto file = ElfFile::from_bytes(std::string(own_vdso_bytes()));
  if (!file || file->build_id() != build_id) return {};
  return {std::move(file), {}};
}

}  // namespace

bool has_another_build(const Image& image) {
  const std::unique_ptr<ElfFile> file = names_a_file(image) ? ElfFile::open(image.path) : nullptr;
  return file && compare_build(*file, image.identity, true) == Status::other_build;
}

BinaryFinder::BinaryFinder(SearchPaths paths) : paths_(std::move(paths)), copies_(paths_) {
  if (!paths_.archive.empty()) roots_.push_back(paths_.archive);
  roots_.insert(roots_.end(), paths_.other_archives.begin(), paths_.other_archives.end());
  if (!paths_.root.empty()) roots_.push_back(paths_.root);
  roots_.emplace_back("/");
  if (paths_.debuginfod) debuginfod_ = std::make_unique<DebuginfodClient>();
}

std::vector<Path> BinaryFinder::places_for(const Path& path) const {
  std::vector<Path> places;
  for (const Path& root : roots_) places.push_back(root == "/" ? path : under_root(root, path));
  return places;
}

std::vector<ResolvedNames> BinaryFinder::resolved_names(const Image& image) const {
  std::vector<ResolvedNames> found;
  const auto look_in = [&](const Path& session) {
    if (auto names = read_resolved_names(session, image)) found.push_back(std::move(*names));
  };
  if (!paths_.session.empty()) look_in(paths_.session);
  std::ranges::for_each(paths_.other_sessions, look_in);
  return found;
}

const std::multimap<std::string, Path>& BinaryFinder::listing() const {
  std::call_once(listed_, [this] {
    namespace fs = std::filesystem;
    for (const Path& given : paths_.image_paths) {
      for (const Path& directory : places_for(given)) {
        std::error_code error;
        for (fs::recursive_directory_iterator at(
                 directory, fs::directory_options::skip_permission_denied, error);
             !error && at != fs::recursive_directory_iterator(); at.increment(error)) {
          listing_.emplace(listing_key(at->path().filename()), at->path());
        }
      }
    }
  });
  return listing_;
}

std::vector<Path> BinaryFinder::in_image_paths_ending(std::string_view suffix) const {
  std::vector<Path> found;
  for (const auto& [name, path] : listing()) {
    if (name.ends_with(suffix)) found.push_back(path);
  }
  return found;
}

// NAME, NAME.debug, NAME.dbg and the like, and the names in a store of files by build ID.
std::vector<Path> BinaryFinder::debug_files_in_image_paths(const Image& image,
                                                           std::string_view build_id) const {
  const std::string name(base_name(image.path));
  const std::string hex = to_hex(build_id);
  std::vector<Path> found;
  for (const std::string& stem : {name, Path(name).stem().string(), hex, hex.substr(2)}) {
    for (auto at = listing().lower_bound(stem);
         at != listing().end() && at->first.starts_with(stem); ++at) {
      if (at->first == stem || at->first[stem.size()] == '.') found.push_back(at->second);
    }
  }
  for (const Path& directory : in_image_paths(hex)) found.push_back(directory / "debuginfo");
  return found;
}

std::vector<Path> BinaryFinder::in_image_paths(std::string name) const {
  std::vector<Path> found;
  for (auto [at, end] = listing().equal_range(listing_key(std::move(name))); at != end; ++at) {
    found.push_back(at->second);
  }
  return found;
}

std::vector<Path> BinaryFinder::candidates(const Image& image) const {
  const bool has_build_id = !image.identity.build_id.empty();
  const bool is_module = traits_of(image).lookup == ImageTraits::Lookup::module_file;
  const bool is_kallsyms = traits_of(image).lookup == ImageTraits::Lookup::vmlinux;
  std::vector<Path> found;
  const auto add = [&](const std::vector<Path>& more) {
    found.insert(found.end(), more.begin(), more.end());
  };
  if (names_a_file(image)) {
    add(places_for(image.path));
    found.pop_back();  // the machine's own file comes last
    add(in_image_paths(std::string(base_name(image.path))));
    found.emplace_back(image.path);
  } else if (is_module) {
    const std::string name = std::string(base_name(image.path)) + ".ko";
    if (!paths_.archive.empty()) found.push_back(paths_.archive / name);
    for (const Path& archive : paths_.other_archives) found.push_back(archive / name);
    add(in_image_paths(name));
  } else if (is_kallsyms && has_build_id) {
    add(in_image_paths("vmlinux"));
  }
  if ((is_module || is_kallsyms) && has_build_id) {
    add(places_for(build_id_path(image.identity.build_id)));
  }
  return found;
}

FoundFile BinaryFinder::open(const Image& image, const Path& path) const {
  return {is_sound(image, path) ? ElfFile::open(path) : nullptr, path};
}

FoundBinary BinaryFinder::find_original(const Image& image) const {
  FoundBinary best;
  const ImageIdentity& recorded = image.identity;
  const bool is_elsewhere = roots_.size() > 1;
  for (const Path& path : candidates(image)) {
    std::unique_ptr<ElfFile> file = open(image, path).elf;
    if (!file || (!traits_of(image).is_kernel && !file->holds_code())) continue;
    const bool at_recorded_path = path == image.path;
    const Status status = compare_build(*file, recorded, at_recorded_path);
    // With a root or an archive, this machine's file of that name needs proof.
    const bool unproven = status == Status::other_time || recorded == ImageIdentity();
    if (is_elsewhere && at_recorded_path && unproven) continue;
    if (status == Status::found) return {status, {std::move(file), path}};
    if (status >= best.status) continue;
    best.status = status;
    if (status == Status::other_time) best.file = {std::move(file), path};
  }
  return best;
}

FoundBinary BinaryFinder::find_binary(const Image& image) const {
  const ImageTraits& traits = traits_of(image);
  if (traits.lookup == ImageTraits::Lookup::none) return {};
  const ImageIdentity& recorded = image.identity;
  FoundBinary best = find_original(image);
  // The original needs no checksum, but it may have been stripped since.
  const bool is_proven =
      best.status == Status::found && (!recorded.build_id.empty() || recorded.size != 0);
  if (FoundFile kept = copies_.kept_binary(image, is_proven ? best.file.elf->size() : 0)) {
    return {Status::found, std::move(kept)};
  }
  if (best.status == Status::found) return best;

  FoundFile other = traits.lookup == ImageTraits::Lookup::vdso
                        ? own_vdso(recorded.build_id)
                        : fetch(traits.is_kernel ? DebuginfodClient::Want::debug_file
                                                 : DebuginfodClient::Want::binary,
                                recorded.build_id, image.path);
  if (!other && names_a_file(image)) other = find_lone_debug_file(image);
  if (!other) other = copies_.kept_debug_file(image);
  if (other) return {Status::found, std::move(other)};
  return best;
}

// Without the binary, only a build ID can show that a debug file is its own.
FoundFile BinaryFinder::find_lone_debug_file(const Image& image) const {
  const ImageIdentity& recorded = image.identity;
  if (recorded.build_id.empty()) return {};
  const Path path = image.path;
  const Path name = path.filename().string() + ".debug";
  std::vector<Path> places;
  for (const Path& place :
       {build_id_path(recorded.build_id), path.parent_path() / ".debug" / name,
        path.parent_path() / name, under_root(kDebugTree, path.parent_path() / name),
        path.parent_path() / ".debug" / path.filename(), under_root(kDebugTree, path), path}) {
    for (Path& each : places_for(place)) places.push_back(std::move(each));
  }
  for (Path& each : debug_files_in_image_paths(image, recorded.build_id)) {
    places.push_back(std::move(each));
  }
  for (const Path& place : places) {
    std::unique_ptr<ElfFile> file = open(image, place).elf;
    if (file && compare_build(*file, recorded, false) == Status::found)
      return {std::move(file), place};
  }
  return fetch(DebuginfodClient::Want::debug_file, recorded.build_id, image.path);
}

FoundFile BinaryFinder::find_debug_file(const Image& image, const FoundFile& binary) const {
  const ElfFile& elf = *binary.elf;
  if (find_debug_section(elf, "info") != nullptr) return {};
  if (FoundFile file =
          op::find_debug_file(elf, binary.path, image.path, roots_,
                              [&](const Path& path) { return is_sound(image, path); })) {
    return file;
  }
  // What the session kept may have names only, so it comes last.
  const auto kept = [&] { return elf.holds_code() ? copies_.kept_debug_file(image) : FoundFile(); };
  if (elf.build_id().empty()) return kept();

  // The image paths may hold the build from before it was stripped.
  std::vector<Path> places = in_image_paths(debug_link_name(elf).value_or(""));
  for (Path& each : debug_files_in_image_paths(image, elf.build_id())) {
    places.push_back(std::move(each));
  }
  for (const Path& path : places) {
    std::unique_ptr<ElfFile> file = open(image, path).elf;
    if (file && file->build_id() == elf.build_id() && file->size() != elf.size() &&
        adds_information(*file)) {
      return {std::move(file), path};
    }
  }
  FoundFile fetched = fetch(DebuginfodClient::Want::debug_file, elf.build_id(), image.path);
  return fetched ? std::move(fetched) : kept();
}

FoundFile BinaryFinder::find_alt_file(const Image& image, const AltLink& link,
                                      const Path& debug_file) const {
  FoundFile file = op::find_alt_file(link, debug_file, roots_);
  if (file && is_sound(image, file.path)) return file;
  for (const Path& name : {link.path.filename(), build_id_path(link.build_id).filename()}) {
    for (const Path& path : in_image_paths(name)) {
      file = open(image, path);
      if (file && file.elf->build_id() == link.build_id) return file;
    }
  }
  return fetch(DebuginfodClient::Want::debug_file, link.build_id, link.path);
}

FoundFile BinaryFinder::fetch(DebuginfodClient::Want want, std::string_view build_id,
                              const Path& path) const {
  return debuginfod_ ? debuginfod_->fetch(want, build_id, path.filename().string()) : FoundFile();
}

}  // namespace op
