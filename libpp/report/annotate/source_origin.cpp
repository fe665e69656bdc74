#include "libpp/report/annotate/source_origin.h"

#include <sys/stat.h>

#include <algorithm>

#include "libop/base/file_time.h"
#include "libop/elf/debug_files.h"

namespace op {
namespace {

std::optional<uint64_t> archived_checksum(const Selection& selection, std::string_view path,
                                          const ChecksumList& list) {
  std::set<std::optional<uint64_t>> checksums;
  for (const Path& directory : selection.directories) {
    checksums.insert(list.find(archived_source_prefix(directory) + under_root("/", path).native()));
  }
  return checksums.size() == 1 ? *checksums.begin() : std::nullopt;
}

}  // namespace

SourceOrigin source_origin(ImageSymbolizer& image, std::string_view path, uint64_t recorded_ns) {
  // JIT code has no binary, and was compiled as it was recorded.
  SourceOrigin origin{
      .md5 = image.source_md5(path), .built_ns = recorded_ns, .recorded_ns = recorded_ns};
  struct stat status {};
  if (image.binary() == nullptr || fstat(image.binary()->fd(), &status) != 0) return origin;
  origin.built_ns = modified_ns(status);
  origin.was_rebuilt = image.was_rebuilt();
  origin.is_untouched = changed_ns(status) <= recorded_ns;
  // A copy may have the time at which it was made.
  if (image.binary_path() != image.image().path) {
    origin.built_ns = std::min(origin.built_ns, recorded_ns);
  }
  return origin;
}

void add_source_roots(SourceSearch& search, const Selection& selection, const std::string& root) {
  if (!selection.archive.empty()) {
    search.roots.push_back(selection.archive);
    search.archived = ChecksumList(selection.archive, kArchiveChecksums);
  }
  if (!root.empty()) search.roots.emplace_back(root);
}

std::optional<SourceFile> load_compiled_source(const ResolvedProfile& profile,
                                               const std::set<ImageId>& images,
                                               std::string_view recorded_path,
                                               const SourceSearch& search) {
  const Selection& selection = profile.selection();
  uint64_t recorded_ns = 0;
  for (const RunInfo& run : selection.info.runs) recorded_ns = std::max(recorded_ns, run.start_ns);
  std::vector<SourceOrigin> origins;
  for (const ImageId image : images) {
    origins.push_back(source_origin(profile.symbolizer().image(image), recorded_path,
                                    recorded_ns != 0 ? recorded_ns : UINT64_MAX));
    origins.back().checksum = archived_checksum(selection, recorded_path, search.archived);
  }
  return load_source(recorded_path, search, origins);
}

std::string archived_source_prefix(const Path& session_directory) {
  std::error_code ignored;
  return "source:" +
         std::filesystem::weakly_canonical(session_directory, ignored).filename().native() + ':';
}

}  // namespace op
