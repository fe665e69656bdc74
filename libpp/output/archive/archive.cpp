#include "libpp/output/archive/archive.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "libop/base/file_time.h"
#include "libop/base/text.h"
#include "libop/elf/debug_files.h"
#include "libop/session/image_traits.h"
#include "libop/session/legacy/sample_name.h"
#include "libpp/report/annotate/source_origin.h"
#include "libpp/report/wording.h"
#include "libpp/select/sessions/session_finder.h"

namespace op {
namespace {

std::vector<Path> files_below(const Path& directory) {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

// Those of the samples and of their callers, and all that the assembly of their functions shows.
std::map<std::string_view, std::set<ImageId>> source_files_of(const ResolvedProfile& profile) {
  std::map<std::string_view, std::set<ImageId>> files;
  for (FrameId frame = 0; frame < profile.profile().frames.size(); ++frame) {
    for (const Site& site : profile.sites(frame)) {
      files[site.line.file].insert(profile.profile().frames[frame].image);
    }
  }
  for (FunctionId id = kTruncatedFunction + 1; id < profile.function_count(); ++id) {
    const Function& function = profile.function(id);
    ImageSymbolizer& image = profile.symbolizer().image(function.image);
    std::string_view last = profile.location(id).file;
    files[last].insert(function.image);
    if (last.empty()) continue;
    for (const AddressRange& range : function.ranges) {
      for (LinkAddress address = range.start; address < range.end; address = address + 1) {
        const std::string_view file = image.line_at(function, address).file;
        if (std::exchange(last, file) != file) files[file].insert(function.image);
      }
    }
  }
  files.erase("");
  return files;
}

// With the interpreter's frames, a script's samples would count as another binary's.
bool selects_by_binary(const Specification& specification, const SelectOptions& options) {
  return options.exclude_dependent || !specification.any_images.empty() ||
         !specification.libraries.empty() || !specification.excluded_libraries.empty();
}

}  // namespace

Archive::Archive(const Specification& specification, ArchiveRequest request, const Notify& notify)
    : request_(std::move(request)) {
  SelectOptions& select = request_.profile.select;
  const Path session_dir = find_session_dir(specification, select.session_dir, notify);
  if (specification.archive.empty()) select.session_dir = session_dir;
  read_held_sessions(specification, session_dir, held_, [&] {
    contents_ = {};
    read_files_.clear();
    notices_.clear();
    for (const HeldSession& held : held_) add_session(specification, held);
    if (!contents_.sessions.empty()) return;
    select_samples(specification, select, [](std::string_view) {});  // says why there are none
    fail("the session changed while it was read; try again");
  });
  for (const std::string& notice : notices_) notify(notice);
}

void Archive::note(std::string_view notice) {
  std::string text(notice);
  for (const HeldSession& held : held_) text = held.as_given(text);
  if (std::count(notices_.begin(), notices_.end(), text) == 0) notices_.push_back(std::move(text));
}

void Archive::add_session(Specification specification, const HeldSession& held) {
  specification.sessions = {held.path()};
  specification.excluded_sessions.clear();
  ProfileRequest request = request_.profile;
  request.select.allow_empty = true;
  // An archive also holds what reports show only on request.
  if (specification.events.empty()) specification.events = {"*"};
  request.select.interpreter_frames = !selects_by_binary(specification, request.select);
  // Asking for all that any report can show makes the symbolizer open all that any report needs.
  Session session{held.name(), load_profile(specification, request,
                                            {.callers = true,
                                             .detail = SymbolDetail::inline_chains,
                                             .every_dimension = true,
                                             .every_reading = true},
                                            [&](std::string_view notice) { note(notice); })};
  if (session.profile.profile().counts.empty()) return;

  const size_t earlier = read_files_.size();
  const bool is_legacy = session.profile.selection().info.legacy;
  if (is_legacy) add_legacy_files(session, held.original());
  add_logs(held.original());
  add_binaries(session);
  if (request_.with_source) add_sources(session);
  for (const Path& file : is_legacy ? std::vector<Path>() : files_below(held.path())) {
    if (file.parent_path() / "" == held.path()) read_files_.push_back(file);
  }
  for (Path& file : std::span(read_files_).subspan(earlier))
    file = std::filesystem::absolute(held.as_given(file)).lexically_normal();
  contents_.sessions.push_back(std::move(session));
}

// False if another file has that place.
bool Archive::add_file(Kind kind, const Path& from, const Path& to, int fd) {
  struct stat status {};
  if ((fd >= 0 ? fstat(fd, &status) : stat(from.c_str(), &status)) != 0) {
    fail_errno("read", printable(from.native()));
  }
  const auto [taken, is_new] = contents_.files.try_emplace(
      under_root("/", to), ArchiveContents::File{kind, from, fd, modified_ns(status)});
  if (is_new) read_files_.push_back(from);
  std::error_code error;
  return is_new || std::filesystem::equivalent(taken->second.from, from, error);
}

void Archive::add_binaries(Session& session) {
  const ResolvedProfile& profile = session.profile;
  for (const ImageId id : profile.images_in_use()) {
    ImageSymbolizer& image = profile.symbolizer().image(id);
    const auto keep = [&](const Path& from, int fd, bool is_debug_file) {
      session.kept_files.push_back({id, from, copy_of_file(fd)});
      session.kept_files.back().copy.is_debug_file = is_debug_file;
      read_files_.push_back(from);
    };
    if (traits_of(image.image()).lookup == ImageTraits::Lookup::vdso &&
        !image.binary_path().empty()) {
      keep(image.binary_path(), image.binary()->fd(), false);
    }
    for (const UsedFile& file : image.used_files()) {
      const bool is_binary = file.role == UsedFile::Role::binary;
      const bool lacks_code =
          !is_binary || (names_a_file(image.image()) && !image.binary()->holds_code());
      const bool can_keep = file.fd >= 0 && !profile.selection().info.legacy;
      // A debug file that stands for a binary, or only has its names, is found again in the
      // session.
      const bool has_place = !can_keep || !(file.is_kept_copy && lacks_code);
      if (has_place && add_file(lacks_code ? Kind::debug_file : Kind::binary, file.path,
                                file.archive_path, file.fd)) {
        continue;
      }
      // A path can hold only one of a program's builds; the session takes the others.
      if (can_keep) {
        keep(file.path, file.fd, lacks_code);
      } else {
        note(fmt::format("warning: {} is left out, since another build's file has its place.",
                         printable(file.path.native())));
      }
    }
    for (const ImageProblem& problem : image.problems()) {
      if (problem.is_unusable_binary()) note(problem.message);
    }
  }
}

void Archive::add_sources(Session& session) {
  SourceSearch search = request_.search;
  add_source_roots(search, session.profile.selection(), request_.profile.root);
  std::vector<std::string_view> missing;
  std::vector<std::string_view> changed;
  std::vector<std::string_view> newer;
  for (const auto& [path, images] : source_files_of(session.profile)) {
    const std::optional<SourceFile> source =
        load_compiled_source(session.profile, images, path, search);
    if (!source) {
      // Only the user's own absent files are worth a word, and they were compiled where they are.
      if (path.starts_with('/') && !path.starts_with("/usr/")) missing.push_back(path);
    } else if (source->state == SourceState::changed ||
               !add_file(Kind::source, source->path, path)) {
      changed.push_back(path);
    } else {
      session.sources.push_back(under_root("/", path));
      if (source->state == SourceState::newer) newer.push_back(path);
    }
  }
  if (!missing.empty())
    note(missing_source_notice(first_of_files(missing.front(), missing.size())));
  if (!newer.empty()) note(newer_source_notice(first_of_files(newer.front(), newer.size())));
  if (!changed.empty()) {
    note(fmt::format(
        "warning: the source has changed for {}, so session {} is archived without it. Give "
        "--search-dirs the version that was compiled.",
        first_of_files(changed.front(), changed.size()), printable(session.name)));
  }
}

void Archive::add_legacy_files(const Session& session, const Path& directory) {
  using Key = std::tuple<std::string, std::string, std::string, int32_t, int32_t>;
  const Selection& selection = session.profile.selection();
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

  for (const Path& file : files_below(directory)) {
    const Path relative = file.lexically_relative(directory);
    // What is no sample file is statistics or JIT code.
    const auto name = legacy::parse_sample_name(relative.native());
    if (!name || selected.contains({name->application.path,
                                    name->image.is_anonymous() ? "" : name->image.path, name->event,
                                    name->tid, name->cpu})) {
      add_file(Kind::sample_file, file, session.place() / relative);
    }
  }
}

void Archive::add_logs(const Path& directory) {
  for (const char* name : {"abi", "samples/operf.log", "samples/oprofiled.log"}) {
    const Path file = (directory / "../.." / name).lexically_normal();
    const bool has_commands = file.extension() == ".log";
    if (has_commands && request_.profile.select.no_command_lines) continue;
    if (open_regular(file)) add_file(Kind::log, file, Path(kSystemSessionDir) / name);
  }
}

std::string Archive::disclosure() const {
  std::map<Kind, size_t> counts;
  for (const auto& [to, file] : contents_.files) ++counts[file.kind];
  for (const Session& session : contents_.sessions) {
    for (const ArchiveContents::KeptFile& kept : session.kept_files) {
      ++counts[kept.copy.is_debug_file ? Kind::debug_file : Kind::binary];
    }
  }
  return fmt::format(
      "The archive reveals {} in full, {} and {}; also the host's name, {}paths, thread names, and "
      "any kernel symbols and JIT code that were sampled. --list-files "
      "names the files.",
      counted(counts[Kind::binary], "binary", "binaries"),
      counted(counts[Kind::debug_file], "debug file"),
      request_.with_source ? counted(counts[Kind::source], "source file")
                           : "no source (see --with-source)",
      request_.profile.select.no_command_lines ? "" : "command lines (see --no-command-lines), ");
}

}  // namespace op
