#include "libpp/select/sessions/session_finder.h"

#include <absl/strings/str_join.h>
#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <span>

#include "libop/base/text.h"
#include "libop/session/legacy/legacy_session.h"
#include "libop/session/reading/session_reader.h"
#include "libop/session/writing/session_directory.h"
#include "libpp/select/globs.h"

namespace op {
namespace {

namespace fs = std::filesystem;

bool has_samples_folder(const Path& session_dir) {
  std::error_code error;
  return fs::is_directory(session_dir / "samples", error);
}

bool holds_session(const Path& directory) {
  return is_native_session(directory) || is_legacy_session(directory);
}

std::vector<std::string> session_names(const Path& session_dir) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(session_dir / "samples", error)) {
    if (holds_session(entry.path())) names.push_back(entry.path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

Path session_dir_in_archive(const Path& archive, const std::string& given) {
  std::error_code error;
  if (!fs::is_directory(archive, error)) {
    fail("archive:{} is not a directory; oparchive -o makes one", printable(archive.native()));
  }
  if (!given.empty()) {
    Path original = archive / fs::absolute(given, error).relative_path();
    if (has_samples_folder(original)) return original;
  }
  Path usual = archive / Path(kSystemSessionDir).relative_path();
  if (has_samples_folder(usual)) return usual;
  // Before 1.2, OProfile kept the session wherever it had been recorded.
  for (fs::recursive_directory_iterator entry(archive,
                                              fs::directory_options::skip_permission_denied, error);
       entry != fs::end(entry); entry.increment(error)) {
    if (entry->path().filename() != "samples") continue;
    Path parent = entry->path().parent_path();
    if (!session_names(parent).empty()) return parent;
  }
  return usual;
}

bool is_written_as_path(const std::string& name) {
  return name.starts_with('.') || name.starts_with('/');
}

Path session_path(const Path& session_dir, const std::string& name) {
  return is_written_as_path(name) ? Path(name) : session_dir / "samples" / name;
}

// The session in `place`, or the current one of the samples folder, session directory, working
// directory or archive that it is.
std::optional<Path> session_at(const Path& place) {
  for (const Path& path :
       {place, place / "samples" / kCurrentSession,
        place / kDefaultSessionDir / "samples" / kCurrentSession, place / kCurrentSession,
        place / Path(kSystemSessionDir).relative_path() / "samples" / kCurrentSession}) {
    if (holds_session(path)) return path.has_filename() ? path : path.parent_path();
  }
  return std::nullopt;
}

// Those at the paths that a glob fits.
std::vector<std::string> sessions_at_glob(const std::string& pattern) {
  std::vector<std::string> found;
  glob_t places{};
  glob(pattern.c_str(), 0, nullptr, &places);
  for (const char* place : std::span(places.gl_pathv, places.gl_pathc)) {
    if (const auto session = session_at(place)) found.push_back(fs::absolute(*session));
  }
  globfree(&places);
  return found;
}

// A session of `session_dir` by that name or glob comes before a directory of the same name.
std::vector<std::string> sessions_meant(const Path& session_dir, const std::string& word) {
  const size_t last = word.find_last_not_of('/');
  const std::string pattern = last == std::string::npos ? word : word.substr(0, last + 1);
  if (holds_session(session_path(session_dir, pattern))) return {pattern};
  std::vector<std::string> names = session_names(session_dir);
  std::erase_if(names, [&](const std::string& name) { return !fits_pattern(pattern, name); });
  if (!names.empty()) return names;
  const std::optional<Path> found = session_at(pattern);
  if (!found && pattern.find('/') != std::string::npos) names = sessions_at_glob(pattern);
  if (!names.empty()) return names;
  return {found ? fs::absolute(*found).native() : pattern};
}

// Where every session is named by its path, the default directory plays no part.
std::optional<Path> session_dir_of_paths(const Specification& specification, const Path& usual) {
  std::optional<Path> first;
  for (const std::string& word : specification.sessions) {
    const std::string name = sessions_meant(usual, word).front();
    if (!is_written_as_path(name)) return std::nullopt;
    if (!first) first = fs::absolute(name).lexically_normal().parent_path().parent_path();
  }
  // The words must mean the same there.
  const auto is_unchanged = [&](const std::string& word) {
    return sessions_meant(*first, word) == sessions_meant(usual, word);
  };
  return std::ranges::all_of(specification.sessions, is_unchanged) ? first : std::nullopt;
}

[[noreturn]] void fail_missing_session(const Path& session_dir, const std::string& name) {
  const Path path = session_path(session_dir, name);
  if (access(path.c_str(), R_OK | X_OK) != 0 && errno == EACCES) fail_errno("read", path.native());
  std::error_code error;
  if (is_written_as_path(name) || fs::is_directory(name, error)) {
    fail_no_samples(fmt::format(
        "{} is not a session, and holds no samples/current or oprofile_data/samples/current.",
        printable(name)));
  }
  const std::string folder = printable((session_dir / "samples").native());
  const std::vector<std::string> names = session_names(session_dir);
  if (names.empty()) {
    fail_no_samples(fmt::format(
        "{} holds no session. Record one with operf, or name another --session-dir.", folder));
  }
  fail_no_samples(fmt::format("session:{} has no samples; {} holds: {}", printable(name), folder,
                              printable(absl::StrJoin(names, ", "))));
}

}  // namespace

Path find_session_dir(const Specification& specification, const std::string& option,
                      const Notify& notify) {
  const std::string& given = specification.session_dir.empty() ? option : specification.session_dir;
  if (!specification.archive.empty()) return session_dir_in_archive(specification.archive, given);
  if (!given.empty()) return given;
  std::error_code error;
  Path chosen = fs::is_directory(kDefaultSessionDir, error)
                    ? fs::absolute(kDefaultSessionDir, error)
                    : Path(kSystemSessionDir);
  if (auto own = session_dir_of_paths(specification, chosen)) return *own;
  notify(fmt::format("Using {}/samples/ for samples directory.", printable(chosen.native())));
  return chosen;
}

std::vector<Path> find_sessions(const Specification& specification, const Path& session_dir) {
  std::vector<std::string> names;
  for (const std::string& word : specification.sessions) {
    for (std::string& name : sessions_meant(session_dir, word)) names.push_back(std::move(name));
  }
  if (names.empty()) names.emplace_back(kCurrentSession);

  std::vector<Path> directories;
  for (const std::string& name : names) {
    if (fits_any_pattern(specification.excluded_sessions, name)) continue;
    const Path path = session_path(session_dir, name);
    if (!holds_session(path)) fail_missing_session(session_dir, name);
    std::error_code error;
    const auto is_same = [&](const Path& other) { return fs::equivalent(path, other, error); };
    if (std::none_of(directories.begin(), directories.end(), is_same)) directories.push_back(path);
  }
  if (directories.empty()) fail_no_samples("session-exclude: leaves no session.");
  return directories;
}

std::optional<Path> archive_holding(const Path& session) {
  const std::string inside = fmt::format("{}/samples", kSystemSessionDir);
  std::error_code error;
  const std::string folder = fs::weakly_canonical(session, error).parent_path();
  if (!folder.ends_with(inside) || folder == inside) return std::nullopt;
  return folder.substr(0, folder.size() - inside.size());
}

void fail_no_samples(const std::string& detail) {
  fail("No sample found: Please specify a session containing \nsample data.\n{}", detail);
}

}  // namespace op
