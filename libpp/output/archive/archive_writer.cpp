#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "libop/base/file_time.h"
#include "libop/base/files/output_tree.h"
#include "libop/base/text.h"
#include "libop/session/writing/session_writer.h"
#include "libpp/output/archive/archive_contents.h"
#include "libpp/report/annotate/source_origin.h"
#include "libpp/select/sessions/session_finder.h"

namespace op {
namespace {

using ArchivedFile = ArchiveContents::File;
using ArchivedSession = ArchiveContents::Session;

// Passes the file's bytes to `take`, and gives their checksum.
uint64_t read_for_archive(const ArchivedFile& file, struct stat& status,
                          const std::function<void(std::string_view)>& take) {
  const UniqueFd opened = file.fd < 0 ? open_regular(file.from) : UniqueFd();
  const int fd = file.fd < 0 ? opened.get() : file.fd;
  if (fd < 0 || fstat(fd, &status) != 0) fail_errno("read", printable(file.from.native()));
  const std::optional<uint64_t> checksum =
      stream_with_checksum({}, fd, {{0, static_cast<uint64_t>(status.st_size)}}, take);
  const bool is_same = fstat(fd, &status) == 0 && modified_ns(status) == file.modified_ns;
  if (!checksum || (!is_same && file.kind != ArchiveContents::Kind::log)) {
    fail("{} changed while it was being archived; try again", printable(file.from.native()));
  }
  return *checksum;
}

// The copy keeps the modification time, by which OProfile's sessions know their binaries.
uint64_t copy_into(const OutputTree& tree, const ArchivedFile& file, const Path& to) {
  const UniqueFd copy = tree.create(to, 0600);
  const std::string name = printable(tree.place_of(to).native());
  struct stat status {};
  const uint64_t checksum = read_for_archive(
      file, status, [&](std::string_view piece) { write_all(copy.get(), piece, name); });
  const mode_t mask = umask(0);
  umask(mask);
  const timespec times[] = {status.st_atim, status.st_mtim};
  fchmod(copy.get(), (status.st_mode & 0755 & ~mask) | S_IRUSR | S_IWUSR);
  if (futimens(copy.get(), times) != 0) fail_errno("write", name);
  return checksum;
}

// Writing the samples anew leaves out those that were not selected, and is safe while a recorder
// changes the files.
void write_selected_samples(const ArchivedSession& session, const SessionDirectory& directory) {
  const SessionInfo& info = session.profile.selection().info;
  Profile profile = session.profile.profile();
  // Version 1 did not record the run, and the writer would take it to be the first.
  for (Context& context : profile.contexts) context.run = std::max(context.run, 0);
  for (const RunInfo& run : info.runs) {
    const bool is_first = &run == &info.runs.front();
    using Mode = WriterSettings::Mode;
    SessionWriter writer(directory,
                         {info.machine, info.separation, info.metrics, run, info.declared},
                         {.mode = is_first ? Mode::staged : Mode::append, .compact = false});
    if (is_first) {
      writer.flush(profile, {});
      for (const ArchiveContents::KeptFile& kept : session.kept_files) {
        writer.keep_image(profile.images[kept.image], kept.copy);
      }
      for (const ImageId id : session.profile.images_in_use()) {
        const auto& names = session.profile.symbolizer().image(id).resolved_names();
        if (!names.empty()) writer.keep_names(profile.images[id], names.front());
      }
    }
    writer.run() = run;
    writer.finish();
  }
}

void write_archived_session(const OutputTree& tree, const ArchivedSession& session) {
  if (session.profile.selection().info.legacy) return tree.remove(session.place());
  // A writer knows only `current`, so each session is made apart and then moved to its name.
  const Path scratch = Path(kSystemSessionDir) / ".writing";
  tree.remove(scratch);
  write_selected_samples(session, {tree.place_of(scratch), SessionDirectory::Policy::personal});
  tree.remove(session.place());
  std::filesystem::rename(tree.place_of(scratch) / "samples" / kCurrentSession,
                          tree.place_of(session.place()));
  tree.remove(scratch);
}

void refuse_to_overwrite_input(const ArchiveContents& contents, const Path& directory) {
  const auto check = [&](const Path& from, const Path& to) {
    std::error_code error;
    if (std::filesystem::equivalent(from, directory / to.relative_path(), error)) {
      fail("{} would be written over itself; choose another --output-directory",
           printable(std::filesystem::weakly_canonical(from, error).native()));
    }
  };
  check("/", "/");
  for (const auto& [to, file] : contents.files) check(file.from, to);
  for (const ArchivedSession& session : contents.sessions) {
    check(session.profile.selection().directories.front(), session.place());
  }
}

void refuse_to_harm_other_sessions(const ArchiveContents& contents, const Path& directory) {
  std::set<std::string> others;
  std::error_code error;
  const Path samples = directory / Path(kSystemSessionDir).relative_path() / "samples";
  for (const auto& entry : std::filesystem::directory_iterator(samples, error)) {
    if (entry.is_directory(error)) others.insert(entry.path().filename());
  }
  for (const ArchivedSession& session : contents.sessions) others.erase(session.name);
  if (others.empty()) return;

  for (const auto& [to, file] : contents.files) {
    const Path place = directory / to.relative_path();
    struct stat status {};
    if (to.native().starts_with(kSystemSessionDir) || stat(place.c_str(), &status) != 0) continue;
    const uint64_t earlier =
        read_for_archive({file.kind, place, -1, modified_ns(status)}, status, {});
    if (earlier == read_for_archive(file, status, {})) continue;
    fail(
        "{} is another build, which the archive's session {} may need; choose another "
        "--output-directory",
        printable(place.native()), printable(*others.begin()));
  }
}

}  // namespace

void write_archive(const ArchiveContents& contents, const Path& directory) {
  refuse_to_overwrite_input(contents, directory);
  refuse_to_harm_other_sessions(contents, directory);
  const OutputTree tree(directory);
  for (const ArchivedSession& session : contents.sessions) write_archived_session(tree, session);

  ChecksumList list(directory, kArchiveChecksums);
  std::map<Path, uint64_t> checksums;
  for (const auto& [to, file] : contents.files) {
    checksums[to] = copy_into(tree, file, to);
    if (file.kind == ArchiveContents::Kind::log ||
        file.kind == ArchiveContents::Kind::sample_file) {
      continue;
    }
    list.set(to.relative_path().native(), checksums[to]);
  }
  for (const ArchivedSession& session : contents.sessions) {
    const std::string prefix = archived_source_prefix(tree.place_of(session.place()));
    list.erase_prefix(prefix);
    for (const Path& source : session.sources)
      list.set(prefix + source.native(), checksums[source]);
  }
  write_all(tree.create(kArchiveChecksums).get(), list.text(),
            printable(tree.place_of(kArchiveChecksums).native()));
}

}  // namespace op
