#include "libpp/report/profile_request.h"

#include <algorithm>
#include <set>

#include "libop/base/name_list.h"
#include "libop/base/text.h"
#include "libpp/select/sessions/session_finder.h"

namespace op {
namespace {

bool is_list_of_verbose_levels(std::string_view list) {
  const std::set<std::string> levels = {"all", "debug", "bfd", "level1", "sfile", "stats", "xml"};
  const std::vector<std::string> words = split(list);
  return std::all_of(words.begin(), words.end(),
                     [&](const std::string& word) { return levels.contains(word); });
}

}  // namespace

void declare_session_options(Options& options, ProfileRequest& request) {
  options.value({"session-dir"}, "DIR",
                "where the samples are (default: ./oprofile_data, else /var/lib/oprofile)",
                request.select.session_dir);
  options.list({"image-path", 'p'}, "DIRS", "more places to look for binaries and modules",
               request.image_paths);
  options.value({"root", 'R'}, "DIR", "a file system to look for binaries in", request.root);
  options.optional_value(
      {"verbose", 'V'}, "LIST",
      "say which sessions and binaries are read, for any level, such as all",
      [&request](const std::string& list) {
        // In `-lV a.out`, an image must not be dropped unnoticed.
        if (!is_list_of_verbose_levels(list))
          fail("'{}' is not a level, such as all; give -V as a word of its own", printable(list));
        request.verbose = true;
      },
      is_list_of_verbose_levels);
}

void declare_dependent_option(Options& options, ProfileRequest& request) {
  options.flag({"exclude-dependent", 'x'}, "leave out each application's libraries and the kernel",
               request.select.exclude_dependent);
}

void declare_symbol_options(Options& options, ProfileRequest& request) {
  options.value(
      {"include-symbols", 'i'}, "LIST", "only these functions (names or globs)",
      [&request](const std::string& list) { append_symbol_names(list, request.include_symbols); });
  options.value(
      {"exclude-symbols", 'e'}, "LIST", "leave out these functions (names or globs)",
      [&request](const std::string& list) { append_symbol_names(list, request.exclude_symbols); });
  options.list({"merge", 'm'}, "LIST", "add up over lib, cpu, tid, tgid, run, unitmask or all",
               request.select.merge);
  options.value({"demangle", 'D'}, "STYLE",
                "none, normal, smart, or short: without parameters and template arguments",
                [&request](const std::string& word) {
                  const std::optional<Demangling> style = parse_demangling(word);
                  if (!style)
                    fail("\"{}\" is not one of none, normal, smart, short", printable(word));
                  request.demangling = *style;
                });
}

void declare_threshold_option(Options& options, std::string help, double& threshold) {
  options.value({"threshold", 't'}, "PERCENT", std::move(help),
                [&threshold](std::string_view text) {
                  const std::optional<double> number =
                      parse_real(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)));
                  if (!number || *number < 0 || *number > 100) {
                    fail("\"{}\" is not a percentage from 0 to 100", printable(text));
                  }
                  threshold = *number;
                });
}

void declare_debuginfod_option(Options& options, ProfileRequest& request) {
  options.flag({"debuginfod"}, "fetch missing debug files from the servers in DEBUGINFOD_URLS",
               request.debuginfod);
}

void declare_command_lines_option(Options& options, ProfileRequest& request) {
  options.flag({"no-command-lines"},
               "leave out the arguments of every process, which may be secret",
               request.select.no_command_lines);
}

void declare_idle_option(Options& options, ProfileRequest& request) {
  options.flag({"show-idle"}, "in a wall-clock profile, do not fold pools of idle threads",
               request.show_idle);
}

void declare_interpreter_option(Options& options, ProfileRequest& request) {
  options.flag({"show-interpreter"}, "keep the Python interpreter's own frames and samples",
               request.select.interpreter_frames);
}

void declare_separate_option(Options& options, ProfileRequest& request) {
  options.list({"separate"}, "LIST",
               "keep lib, kernel, cpu, tid, tgid, run, state or wait apart in any recording",
               request.select.separate);
}

void declare_own_lines_options(Options& options, ProfileRequest& request) {
  options.optional_value(
      {"own-lines"}, "WHAT",
      "charge library code to your own line that called it: all (the default), inlined or none",
      [&request](const std::string& word) { request.own_lines = parse_own_lines(word); });
  options.list({"library-files"}, "GLOBS",
               "source files that --own-lines should not take for yours", request.library_files);
}

SearchPaths search_paths(const Selection& selection, const ProfileRequest& request) {
  std::error_code error;
  if (!request.root.empty() && !std::filesystem::is_directory(request.root, error)) {
    fail("--root: {} is not a directory", printable(request.root));
  }
  SearchPaths paths;
  paths.session = selection.directories.front();
  paths.other_sessions.assign(selection.directories.begin() + 1, selection.directories.end());
  paths.archive = selection.archive;
  for (const Path& directory :
       selection.archive.empty() ? selection.directories : std::vector<Path>()) {
    if (const auto archive = archive_holding(directory)) paths.other_archives.push_back(*archive);
  }
  paths.root = request.root;
  paths.image_paths.assign(request.image_paths.begin(), request.image_paths.end());
  paths.debuginfod = request.debuginfod;
  return paths;
}

}  // namespace op
