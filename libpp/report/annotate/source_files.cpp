#include "libpp/report/annotate/source_files.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>

#include "libop/base/checksum.h"
#include "libop/base/file_time.h"
#include "libop/base/text.h"
#include "libop/elf/debug_files.h"

// libiberty has it, but distributions do not install its md5.h.
extern "C" void* md5_buffer(const char* bytes, size_t size, void* digest);

namespace op {
namespace {

struct SourceCandidate {
  Path path;
  bool guessed = false;
  bool is_chosen = false;  // by an option
};

// `path` without the first of `base_dirs` that it lies in.
Path without_base_dir(const Path& path, const std::vector<std::string>& base_dirs) {
  for (const std::string& base : base_dirs) {
    const Path rest = path.lexically_relative(Path(base).lexically_normal());
    if (!rest.empty() && *rest.begin() != "..") return rest;
  }
  return path;
}

std::vector<SourceCandidate> source_candidates(const Path& recorded, const SourceSearch& search) {
  const Path normal = recorded.lexically_normal();
  const Path stripped = without_base_dir(normal, search.base_dirs);
  std::vector<SourceCandidate> candidates;
  for (const std::string& directory : search.search_dirs) {
    candidates.push_back({directory / stripped.relative_path(), false, true});
  }
  if (stripped != normal && search.search_dirs.empty())
    candidates.push_back({stripped, false, true});
  for (const Path& root : search.roots)
    candidates.push_back({under_root(root, normal), false, true});
  candidates.push_back({recorded});
  candidates.push_back({normal});  // the build directory in "build/../src/x.c" may be gone

  const std::string name = stripped.relative_path();
  for (size_t slash = name.find('/'); slash != name.npos; slash = name.find('/', slash + 1)) {
    for (const std::string& directory : search.search_dirs) {
      candidates.push_back({Path(directory) / name.substr(slash + 1), true, true});
    }
  }
  return candidates;
}

// Some file systems and archivers keep only the seconds.
bool is_later(uint64_t time_ns, uint64_t than_ns) {
  return than_ns % kSecondNs == 0 ? time_ns / kSecondNs > than_ns / kSecondNs : time_ns > than_ns;
}

// A date says little of a copy. But a file that was written where it was compiled, after the
// recording or before a rebuild, is being edited.
SourceState state_by_date(const SourceCandidate& candidate, const Path& recorded,
                          const SourceOrigin& origin) {
  struct stat status {};
  if (stat(candidate.path.c_str(), &status) != 0) return SourceState::as_compiled;
  const bool is_newer = is_later(modified_ns(status), origin.built_ns);
  std::error_code error;
  // The system's headers get a new date with each update of their package, changed or not.
  if (recorded.lexically_normal().native().starts_with("/usr/include/"))
    return SourceState::as_compiled;
  const bool is_original =
      !candidate.is_chosen ||
      (origin.was_rebuilt && std::filesystem::equivalent(candidate.path, recorded, error));
  // `mv` and `cp -p` put other text there with an old date, but cannot hide when they did.
  const bool was_replaced = changed_ns(status) > origin.recorded_ns;
  const bool is_edited = origin.was_rebuilt
                             ? is_newer || was_replaced
                             : (is_newer && modified_ns(status) > origin.recorded_ns) ||
                                   (origin.is_untouched && was_replaced);
  if (is_original && is_edited) return SourceState::changed;
  return is_newer ? SourceState::newer : SourceState::as_compiled;
}

SourceState state_of(const SourceCandidate& candidate, std::string_view bytes, const Path& recorded,
                     const SourceOrigin& origin, const ChecksumList& archived) {
  const auto verdict = [](bool same) {
    return same ? SourceState::as_compiled : SourceState::changed;
  };
  if (!origin.md5.empty()) {
    std::string md5(16, '\0');
    md5_buffer(bytes.data(), bytes.size(), md5.data());
    return verdict(md5 == origin.md5);
  }
  if (origin.checksum) return verdict(checksum(bytes) == origin.checksum);
  if (archived.lists(candidate.path)) return SourceState::changed;  // another session's
  return state_by_date(candidate, recorded, origin);
}

bool is_control_code(unsigned code) {
  return (code < 0x20 && code != '\t' && code != '\f') || (code >= 0x7f && code < 0xa0);
}

// Whether each run of bytes above ASCII is printable UTF-8.
bool is_utf8_text(std::string_view line) {
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  for (auto end = line.begin(); end != line.end();) {
    const auto begin = std::find_if_not(end, line.end(), is_ascii);
    end = std::find_if(begin, line.end(), is_ascii);
    const std::string_view run(begin, end);
    if (!run.empty() && printable(run) != run) return false;
  }
  return true;
}

std::string decode_source_line(std::string_view line) {
  const bool utf8 = is_utf8_text(line);
  std::string text;
  text.reserve(line.size());
  for (const unsigned char byte : line) {
    if (byte < 0x80 ? !is_control_code(byte) : utf8) {
      text += static_cast<char>(byte);
    } else if (is_control_code(byte)) {
      text += fmt::format("\\x{:02x}", byte);
    } else {
      text += static_cast<char>(0xc0 | byte >> 6);
      text += static_cast<char>(0x80 | (byte & 0x3f));
    }
  }
  return text;
}

bool glob_matches_source(const std::string& glob, const std::string& path) {
  const std::string pattern = glob.substr(0, glob.find_last_not_of('/') + 1);
  for (size_t start = 0;; ++start) {
    if (fnmatch(pattern.c_str(), path.c_str() + start, FNM_LEADING_DIR) == 0) return true;
    start = path.find('/', start);
    if (start == path.npos) return false;
  }
}

}  // namespace

std::optional<SourceFile> load_source(std::string_view recorded_path, const SourceSearch& search,
                                      std::span<const SourceOrigin> origins) {
  std::optional<SourceFile> changed;
  for (const SourceCandidate& candidate : source_candidates(recorded_path, search)) {
    // Debug information can name anything. Files such as /proc/kmsg, which block, have no size.
    std::error_code error;
    if (std::filesystem::file_size(candidate.path, error) == 0 || error) continue;
    const std::optional<std::string> bytes = try_read_file(candidate.path, kMaxSourceBytes);
    if (!bytes) continue;
    SourceState state = SourceState::as_compiled;
    for (const SourceOrigin& origin : origins) {
      state = std::max(state, state_of(candidate, *bytes, recorded_path, origin, search.archived));
    }
    if (state != SourceState::changed) {
      return SourceFile{candidate.path, candidate.guessed, decode_source(*bytes), state};
    }
    if (!changed) changed = SourceFile{candidate.path, candidate.guessed, {}, state};
  }
  return changed;
}

std::vector<std::string> decode_source(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  std::vector<std::string> lines;
  while (!bytes.empty()) {
    const auto end = std::find_if(bytes.begin(), bytes.end(),
                                  [](char byte) { return byte == '\n' || byte == '\r'; });
    const std::string_view line(bytes.begin(), end);
    lines.push_back(decode_source_line(line));
    bytes.remove_prefix(line.size());
    bytes.remove_prefix(std::min<size_t>(bytes.starts_with("\r\n") ? 2 : 1, bytes.size()));
  }
  return lines;
}

std::string missing_source_notice(std::string_view files) {
  return fmt::format(
      "warning: no source was found for {}. Say where it is with --search-dirs, and which "
      "prefix to strip with --base-dirs.",
      files);
}

std::string newer_source_notice(std::string_view files) {
  return fmt::format(
      "warning: the source is newer than the binary for {}, so counts may be on the wrong lines. "
      "Rebuild and record again, or give --search-dirs the version that was compiled.",
      files);
}

std::string changed_source_notice(std::string_view files) {
  return fmt::format(
      "warning: the source has changed since the binary was built for {}, so only line numbers are "
      "shown: it is newer than the binary, or has other contents. Rebuild and record again, or "
      "give --search-dirs the version that was compiled.",
      files);
}

bool SourceFilter::admits(std::string_view path) const {
  const auto matches = [name = std::string(path)](const std::string& glob) {
    return glob_matches_source(glob, name);
  };
  return (include.empty() || std::any_of(include.begin(), include.end(), matches)) &&
         std::none_of(exclude.begin(), exclude.end(), matches);
}

}  // namespace op
