#include "libpp/symbolize/files/image_files.h"

#include <fmt/core.h>

#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libpp/symbolize/dwarf/debug_info.h"

namespace op {
namespace {

using Problem = ImageProblem::Kind;

constexpr char kDebugRemedy[] = "build it with -g, install its debug package or use --debuginfod";

bool is_module_image(const Image& image) {
  return traits_of(image).lookup == ImageTraits::Lookup::module_file;
}

bool is_vdso_image(const Image& image) {
  return traits_of(image).lookup == ImageTraits::Lookup::vdso;
}

}  // namespace

ImageFiles::ImageFiles(const Image& image, const BinaryFinder& finder)
    : image_(image), finder_(finder) {}

ImageFiles::~ImageFiles() = default;

const FoundFile& ImageFiles::binary() {
  if (!binary_) binary_ = finder_.find_binary(image_);
  return binary_->file;
}

const FoundFile& ImageFiles::debug_file() {
  if (!debug_file_)
    debug_file_ = binary() ? finder_.find_debug_file(image_, binary()) : FoundFile();
  return *debug_file_;
}

SymbolTable* ImageFiles::symbols() {
  if (!symbols_ && binary()) {
    symbols_ = std::make_unique<SymbolTable>(*binary().elf, debug_file().elf.get());
  }
  return symbols_.get();
}

LanguageEvidence* ImageFiles::languages() {
  if (!languages_ && binary()) {
    languages_ = std::make_unique<LanguageEvidence>(*binary().elf, debug_file().elf.get());
  }
  return languages_.get();
}

DebugInfo* ImageFiles::debug_info() {
  if (!debug_info_ && binary()) {
    debug_info_ = std::make_unique<DebugInfo>(image_, binary(),
                                              debug_file() ? debug_file() : binary(), finder_);
  }
  return debug_info_ && !debug_info_->empty() ? debug_info_.get() : nullptr;
}

bool ImageFiles::was_rebuilt() {
  if (!was_rebuilt_) was_rebuilt_ = has_another_build(image_);
  return *was_rebuilt_;
}

std::optional<ImageProblem> ImageFiles::binary_problem() const {
  const std::string path = printable(image_.path);
  const bool needs_file =
      image_.symbols.empty() && (names_a_file(image_) || is_module_image(image_));
  if (binary_->status == FoundBinary::Status::other_time) {
    return ImageProblem{Problem::modified_time,
                        "warning: the last modified time of the binary file does not match that of "
                        "the sample file for " +
                            path};
  }
  if (binary_->file || !needs_file) return std::nullopt;
  if (binary_->status == FoundBinary::Status::missing) {
    return ImageProblem{Problem::missing, fmt::format("warning: {} could not be found.", path)};
  }
  return ImageProblem{
      Problem::changed,
      fmt::format("warning: {} has changed since it was profiled, so its symbols are not used; "
                  "profile it again, or give the old build's directory with --image-path",
                  path)};
}

std::optional<ImageProblem> ImageFiles::line_problem() const {
  if (!lines_wanted_ || (debug_info_ && !debug_info_->empty())) return std::nullopt;
  std::string_view remedy = image_.symbols.empty() ? "" : traits_of(image_).how_to_get_lines;
  if (binary_->file && !is_vdso_image(image_)) remedy = kDebugRemedy;
  if (binary_->file && !binary_->file.elf->holds_code() &&
      finder_.is_kept_copy(binary_->file.path)) {
    remedy =
        "the session kept only the names of this build, so give its directory with --image-path";
  }
  if (remedy.empty()) return std::nullopt;
  return ImageProblem{Problem::no_lines, fmt::format("warning: {} has no line numbers; {}",
                                                     printable(image_.path), remedy)};
}

bool ImageFiles::is_stripped() const {
  return symbols_ && !symbols_->is_complete() && !is_vdso_image(image_);
}

std::vector<ImageProblem> ImageFiles::problems() const {
  std::vector<ImageProblem> problems;
  if (!binary_) return problems;
  const std::string path = printable(image_.path);
  for (const Path& copy : finder_.damaged_copies(image_)) {
    problems.push_back(
        {Problem::damaged, fmt::format("warning: {} is damaged, so it is not used for {}; give the "
                                       "directory of a sound copy with --image-path",
                                       printable(copy.native()), path)});
  }
  if (auto problem = binary_problem()) problems.push_back(std::move(*problem));
  if (met_nameless_code_ && is_stripped()) {
    problems.push_back({Problem::no_symbols,
                        fmt::format("warning: {} is stripped, so some functions have no name; "
                                    "install its debug package or use --debuginfod",
                                    path)});
  }
  if (image_.path == kKallsyms && image_.symbols.empty() && !binary_->file) {
    problems.push_back({Problem::no_symbols,
                        "warning: the session does not hold the kernel's symbols, and those of the "
                        "running kernel may differ; record it again to get them"});
  }
  if (auto problem = line_problem()) problems.push_back(std::move(*problem));
  if (debug_info_ && !debug_info_->missing_supplements().empty()) {
    const std::vector<Path> missing = debug_info_->missing_supplements();
    problems.push_back(
        {Problem::missing_dwarf,
         fmt::format("warning: inlined functions of {} are not shown, as {}{} could not be found; "
                     "give its directory with --image-path, or build again",
                     path, printable(missing.front().string()),
                     missing.size() > 1 ? fmt::format(" (and {} more)", missing.size() - 1) : "")});
  }
  return problems;
}

Path ImageFiles::archive_path() {
  if (names_a_file(image_)) return image_.path;
  if (is_module_image(image_)) return image_.path + ".ko";
  return build_id_path(image_.identity.build_id);
}

std::vector<UsedFile> ImageFiles::used_files() {
  std::vector<UsedFile> files;
  if (!binary()) return files;
  const bool is_vdso = is_vdso_image(image_);  // its only copy is the session's
  if (!is_vdso) {
    files.push_back({UsedFile::Role::binary, binary().path, archive_path(), binary().elf->fd(),
                     finder_.is_kept_copy(binary().path)});
  }
  if (debug_file()) {
    const std::string name =
        debug_link_name(*binary().elf).value_or(std::string(base_name(image_.path)) + ".debug");
    files.push_back({UsedFile::Role::debug_file, debug_file().path,
                     is_vdso ? archive_path() : archive_path().parent_path() / ".debug" / name,
                     debug_file().elf->fd(), finder_.is_kept_copy(debug_file().path)});
  }
  // Only a dwz file makes it worth decoding the DWARF just for this.
  if (read_alt_link(*(debug_file() ? debug_file() : binary()).elf)) debug_info();
  if (debug_info_) {
    for (UsedFile& file : debug_info_->supplements()) files.push_back(std::move(file));
  }
  return files;
}

}  // namespace op
