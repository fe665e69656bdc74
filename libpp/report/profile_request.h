#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libop/base/program/options.h"
#include "libpp/report/own_lines.h"
#include "libpp/select/selection.h"
#include "libpp/symbolize/demangle.h"
#include "libpp/symbolize/files/search_paths.h"

namespace op {

// What the options that the report tools share ask for.
struct ProfileRequest {
  SelectOptions select;
  std::string root;
  std::vector<std::string> image_paths;
  bool debuginfod = false;
  bool verbose = false;
  bool show_idle = false;
  // Each takes the place of the view's own choice in ResolveOptions.
  std::optional<Demangling> demangling;
  std::optional<OwnLines> own_lines;
  std::vector<std::string> library_files;    // globs
  std::vector<std::string> include_symbols;  // mangled or demangled, exact or glob
  std::vector<std::string> exclude_symbols;
};

// Each declares options that write to `request`, which must outlive the parse.
// --session-dir, --image-path, --root and --verbose.
void declare_session_options(Options& options, ProfileRequest& request);
// --exclude-dependent.
void declare_dependent_option(Options& options, ProfileRequest& request);
// --include-symbols, --exclude-symbols, --merge and --demangle.
void declare_symbol_options(Options& options, ProfileRequest& request);
// --threshold; it takes "5" or "5%".
void declare_threshold_option(Options& options, std::string help, double& threshold);
// Ours, so call them after begin_additions().
void declare_debuginfod_option(Options& options, ProfileRequest& request);
void declare_command_lines_option(Options& options, ProfileRequest& request);
void declare_interpreter_option(Options& options, ProfileRequest& request);
void declare_separate_option(Options& options, ProfileRequest& request);
void declare_idle_option(Options& options, ProfileRequest& request);
// --own-lines and --library-files.
void declare_own_lines_options(Options& options, ProfileRequest& request);

// Where to look for the binaries of a selection.
SearchPaths search_paths(const Selection& selection, const ProfileRequest& request);

}  // namespace op
