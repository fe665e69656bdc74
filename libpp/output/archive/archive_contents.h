#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "libop/session/writing/image_copy.h"
#include "libpp/report/resolved_profile.h"
#include "libpp/select/sessions/session_finder.h"

namespace op {

// What goes into an archive.
struct ArchiveContents {
  enum class Kind { binary, debug_file, source, sample_file, log };
  struct File {
    Kind kind;
    Path from;
    int fd = -1;  // if not -1, the very file that was read, whatever is at `from` now
    uint64_t modified_ns = 0;
  };
  // A binary or debug file that has no place of its own.
  struct KeptFile {
    ImageId image;
    Path from;
    ImageCopy copy;
  };
  struct Session {
    std::string name;
    ResolvedProfile profile;  // holds the files open
    std::vector<KeptFile> kept_files;
    std::vector<Path> sources;  // keys of `files`

    Path place() const { return Path(kSystemSessionDir) / "samples" / name; }
  };

  std::vector<Session> sessions;
  std::map<Path, File> files;  // by absolute path inside the archive
};

// Sessions of the same names that `directory` already holds are replaced.
void write_archive(const ArchiveContents& contents, const Path& directory);

}  // namespace op
