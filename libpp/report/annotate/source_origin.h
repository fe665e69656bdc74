#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "libpp/report/annotate/source_files.h"
#include "libpp/report/resolved_profile.h"

namespace op {

// Adds the archive and --root to the places where source is looked for.
void add_source_roots(SourceSearch& search, const Selection& selection, const std::string& root);

// What is known of the file `path` from which a binary was compiled before `recorded_ns`.
SourceOrigin source_origin(ImageSymbolizer& image, std::string_view path, uint64_t recorded_ns);

// The text of `recorded_path` from which `images` were compiled. See load_source().
std::optional<SourceFile> load_compiled_source(const ResolvedProfile& profile,
                                               const std::set<ImageId>& images,
                                               std::string_view recorded_path,
                                               const SourceSearch& search);

// An archive's checksums also say which text of a source file each of its sessions has. Their names
// are this, followed by the file's path.
std::string archived_source_prefix(const Path& session_directory);

}  // namespace op
