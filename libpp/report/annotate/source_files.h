#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/files/files.h"
#include "libop/session/checksum_list.h"

namespace op {

inline constexpr size_t kMaxSourceBytes = size_t{64} << 20;

// Where to look for the files that debug information names.
struct SourceSearch {
  std::vector<std::string> search_dirs;  // --search-dirs
  std::vector<std::string> base_dirs;    // --base-dirs: prefixes to strip before searching
  std::vector<Path> roots;               // --root and archive:, tried before the path itself
  ChecksumList archived;
};

// What is known of the text from which one binary was compiled.
struct SourceOrigin {
  std::string_view md5;              // if the compiler recorded it
  std::optional<uint64_t> checksum;  // if the archive has the file for this session
  uint64_t built_ns = UINT64_MAX;
  uint64_t recorded_ns = UINT64_MAX;
  bool was_rebuilt = false;   // another build has taken the binary's place
  bool is_untouched = false;  // the binary has not been copied or moved since the recording
};

// From best to worst.
enum class SourceState {
  as_compiled,  // as far as can be told
  newer,        // than the binary, as is a fresh copy of the same text
  changed,      // so it is never shown
};

struct SourceFile {
  Path path;  // where it was found
  // Found only by leaving out leading directories of its name, so it may be a namesake.
  bool guessed = false;
  std::vector<std::string> lines;  // as decode_source gives them; line N is lines[N - 1]
  SourceState state = SourceState::as_compiled;  // a changed file has no lines
};

// Nothing if no readable regular file of at most kMaxSourceBytes is found. A changed file is
// given only if there is no other.
std::optional<SourceFile> load_source(std::string_view recorded_path, const SourceSearch& search,
                                      std::span<const SourceOrigin> origins = {});

// The lines as a compiler counts them, in UTF-8 and without their ends. A byte-order mark is
// dropped, a line that is not UTF-8 is taken as Latin-1, and control characters other than tabs
// and form feeds become \xNN.
std::vector<std::string> decode_source(std::string_view bytes);

// Lines for stderr, with the remedy. `files` must be printable.
std::string missing_source_notice(std::string_view files);
std::string newer_source_notice(std::string_view files);
std::string changed_source_notice(std::string_view files);

// --include-file and --exclude-file. A glob matches the whole path, its base name or any run of
// its directories.
struct SourceFilter {
  std::vector<std::string> include;  // empty: every file
  std::vector<std::string> exclude;

  bool admits(std::string_view path) const;
};

}  // namespace op
