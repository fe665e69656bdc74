#pragma once

#include <vector>

#include "libop/base/files/files.h"

namespace op {

// Where binaries and debug files are looked for. Any of the paths may be empty.
struct SearchPaths {
  Path session;                      // Session::directory, for the copies that it keeps
  Path archive;                      // archive:DIR
  Path root;                         // --root
  std::vector<Path> image_paths;     // --image-path, searched with their subdirectories
  bool debuginfod = false;           // --debuginfod: ask the servers in DEBUGINFOD_URLS
  std::vector<Path> other_sessions;  // where several are reported as one
  std::vector<Path> other_archives;  // those that hold some of the sessions
};

}  // namespace op
