#include "libpp/output/archive/archive.h"

#include <sys/sendfile.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "libop/base/output_tree.h"
#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libop/session/legacy/sample_name.h"
#include "libop/session/session_writer.h"

namespace op {
namespace {

constexpr char kArchivedSessionDir[] = "/var/lib/oprofile";

Path archived_session(const Selection& selection) {
  const Path name = std::filesystem::canonical(selection.directories.front()).filename();
  return Path(kArchivedSessionDir) / "samples" / name;
}

bool is_one_file(const Path& a, const Path& b) {
  std::error_code error;
  return std::filesystem::equivalent(a, b, error);
}

std::vector<Path> files_below(const Path& directory) {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

// The copy keeps the modification time, by which OProfile's sessions know their binaries.
void copy_into(const OutputTree& tree, const Path& from, const Path& to) {
  const UniqueFd source = open_regular(from);
  struct stat status {};
  if (!source || fstat(source.get(), &status) != 0) fail_errno("read", printable(from.native()));
  const UniqueFd copy = tree.create(to, (status.st_mode & 0755) | S_IRUSR | S_IWUSR);
  ssize_t sent = 0;
  while ((sent = sendfile(copy.get(), source.get(), nullptr, size_t{1} << 30)) > 0) {
  }
  const timespec times[] = {status.st_atim, status.st_mtim};
  if (sent < 0 || futimens(copy.get(), times) != 0) {
    fail_errno("write", printable(tree.place_of(to).native()));
  }
}

// Writing the samples anew leaves out those that were not selected, and is safe while a recorder
// changes the files.
void write_selected_samples(const Selection& selection,
                            const std::vector<std::pair<ImageId, Path>>& kept_binaries,
                            const SessionDirectory& directory) {
  const SessionInfo& info = selection.info;
  for (const RunInfo& run : info.runs) {
    const bool is_first = &run == &info.runs.front();
    using Mode = WriterSettings::Mode;
    SessionWriter writer(directory,
                         {info.machine, info.separation, info.metrics, run, info.declared},
                         {.mode = is_first ? Mode::staged : Mode::append, .compact = false});
    if (is_first) {
      writer.flush(selection.profile, {});
      for (const auto& [image, path] : kept_binaries) {
        const bool is_public =
            (std::filesystem::status(path).permissions() & std::filesystem::perms::others_read) !=
            std::filesystem::perms::none;
        writer.keep_image(selection.profile.images[image], read_file(path, SIZE_MAX), is_public);
      }
    }
    writer.run() = run;
    writer.finish();
  }
}

}  // namespace

Archive::Archive(const Specification& specification, const ProfileRequest& request,
                 const Notify& notify) {
  const Selection whole = select_samples(specification, request.select, notify);
  ProfileRequest each = request;
  each.select.session_dir = whole.session_dir;
  each.select.allow_empty = true;
  for (const Path& directory : whole.directories) {
    Specification one = specification;
    one.sessions = {std::filesystem::absolute(directory)};
    one.excluded_sessions.clear();
    // Asking for all that any report can show makes the symbolizer open all that any report needs.
    Part part{load_profile(
        one, each,
        {.callers = true, .detail = SymbolDetail::inline_chains, .every_dimension = true},
        [](std::string_view) {})};
    if (part.profile.profile().counts.empty()) continue;
    if (part.profile.selection().info.legacy) add_legacy_files(part.profile.selection());
    add_logs(directory);
    add_binaries(part, notify);
    parts_.push_back(std::move(part));
  }
}

// False if another file has that place.
bool Archive::add_copy(const Path& from, const Path& to) {
  const auto taken =
      std::find_if(copies_.begin(), copies_.end(), [&](const Copy& copy) { return copy.to == to; });
  if (taken != copies_.end()) return is_one_file(taken->from, from);
  copies_.push_back({from, to});
  return true;
}

void Archive::add_binaries(Part& part, const Notify& notify) {
  const ResolvedProfile& profile = part.profile;
  for (const ImageId id : profile.images_in_use()) {
    ImageSymbolizer& image = profile.symbolizer().image(id);
    if (traits_of(image.image()).lookup == ImageTraits::Lookup::vdso &&
        !image.binary_path().empty()) {
      part.kept_binaries.emplace_back(id, image.binary_path());
    }
    for (const UsedFile& file : image.used_files()) {
      if (add_copy(file.path, file.archive_path)) continue;
      // A path can hold only one of a program's builds; the session takes the others.
      if (file.role == UsedFile::Role::binary && !profile.selection().info.legacy) {
        part.kept_binaries.emplace_back(id, file.path);
      } else {
        notify(fmt::format("warning: {} is left out, since another build's file has its place.",
                           printable(file.path.native())));
      }
    }
    for (const ImageProblem& problem : image.problems()) {
      using Kind = ImageProblem::Kind;
      if (problem.kind == Kind::missing || problem.kind == Kind::changed) notify(problem.message);
    }
  }
}

void Archive::add_legacy_files(const Selection& selection) {
  using Key = std::tuple<std::string, std::string, std::string, int32_t, int32_t>;
  const Profile& profile = selection.profile;
  std::set<Key> selected;
  const auto select = [&](MetricId event, ContextId context_id, FrameId frame) {
    const Context& context = profile.contexts[context_id];
    const Image& image = profile.images[profile.frames[frame].image];
    const bool has_file = !traits_of(image).is_generated;
    selected.emplace(profile.images[context.application].path, has_file ? image.path : "",
                     selection.info.metrics[event].name, context.tid, context.cpu);
  };
  for (const Count& row : profile.counts)
    select(row.metric, row.context, selection.leaf_frame(row));
  for (const Arc& arc : profile.arcs) select(arc.metric, arc.context, arc.caller);

  const Path& directory = selection.directories.front();
  const Path archived = archived_session(selection);
  for (const Path& file : files_below(directory)) {
    const Path relative = file.lexically_relative(directory);
    // What is no sample file is statistics or JIT code.
    const auto name = legacy::parse_sample_name(relative.native());
    if (!name || selected.contains({name->application.path,
                                    name->image.is_anonymous() ? "" : name->image.path, name->event,
                                    name->tid, name->cpu})) {
      copies_.push_back({file, archived / relative});
    }
  }
}

void Archive::add_logs(const Path& session) {
  for (const char* name : {"abi", "samples/operf.log", "samples/oprofiled.log"}) {
    const Path file = (session / "../.." / name).lexically_normal();
    if (open_regular(file)) add_copy(file, Path(kArchivedSessionDir) / name);
  }
}

std::vector<Path> Archive::files() const {
  std::vector<Path> files;
  for (const Copy& copy : copies_) files.push_back(copy.from);
  const auto add = [&](const Path& file) {
    if (std::find(files.begin(), files.end(), file) == files.end()) files.push_back(file);
  };
  for (const Part& part : parts_) {
    const Selection& selection = part.profile.selection();
    if (selection.info.legacy) continue;
    for (const auto& [image, path] : part.kept_binaries) add(path);
    for (const Path& file : files_below(selection.directories.front())) {
      if (file.parent_path() == selection.directories.front()) add(file);
    }
  }
  return files;
}

void Archive::refuse_to_overwrite_input(const Path& directory) const {
  const auto check = [&](const Path& from, const Path& to) {
    if (is_one_file(from, directory / to.relative_path())) {
      fail("{} would be written over itself; choose another --output-directory",
           printable(from.native()));
    }
  };
  check("/", "/");
  for (const Copy& copy : copies_) check(copy.from, copy.to);
  for (const Part& part : parts_) {
    const Selection& selection = part.profile.selection();
    check(selection.directories.front(), archived_session(selection));
  }
}

void Archive::refuse_to_harm_other_sessions(const Path& directory) const {
  std::set<Path> others;
  std::error_code error;
  const Path samples = Path(kArchivedSessionDir) / "samples";
  for (const auto& entry :
       std::filesystem::directory_iterator(directory / samples.relative_path(), error)) {
    if (entry.is_directory(error)) others.insert(samples / entry.path().filename());
  }
  for (const Part& part : parts_) others.erase(archived_session(part.profile.selection()));
  if (others.empty()) return;

  for (const Copy& copy : copies_) {
    if (copy.to.native().starts_with(kArchivedSessionDir)) continue;
    const Path place = directory / copy.to.relative_path();
    const std::optional<std::string> earlier = try_read_file(place, SIZE_MAX);
    if (!earlier || earlier == try_read_file(copy.from, SIZE_MAX)) continue;
    fail(
        "{} is another build, which the archive's session {} may need; choose another "
        "--output-directory",
        printable(place.native()), printable(others.begin()->filename().native()));
  }
}

void Archive::write(const Path& directory) const {
  refuse_to_overwrite_input(directory);
  refuse_to_harm_other_sessions(directory);
  const OutputTree tree(directory);
  // A writer knows only `current`, so each session is made apart and then moved to its name.
  const Path scratch = Path(kArchivedSessionDir) / ".writing";
  for (const Part& part : parts_) {
    const Selection& selection = part.profile.selection();
    if (selection.info.legacy) {
      tree.remove(archived_session(selection));
      continue;
    }
    tree.remove(scratch);
    write_selected_samples(selection, part.kept_binaries,
                           {tree.place_of(scratch), SessionDirectory::Policy::personal});
    tree.remove(archived_session(selection));
    std::filesystem::rename(tree.place_of(scratch) / "samples" / kCurrentSession,
                            tree.place_of(archived_session(selection)));
    tree.remove(scratch);
  }
  for (const Copy& copy : copies_) copy_into(tree, copy.from, copy.to);
}

}  // namespace op
