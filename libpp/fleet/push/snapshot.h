#pragma once

#include <map>
#include <string>

#include "libop/base/files/files.h"
#include "libop/session/format/manifest.h"

namespace op::fleet {

// A session as of one flush. It holds the files open, so it stays readable while the recorder
// compacts, renames or deletes them. It takes no lock, so the recorder never waits for it.
class Snapshot {
 public:
  // Throws if `directory` cannot be opened.
  explicit Snapshot(const Path& directory);

  // Moves on to the latest flush, unless the session has been deleted. It decodes nothing.
  void refresh();
  // Refreshes, and decodes the manifest. Throws if there is none, or it is damaged.
  Manifest manifest();
  // Of a file that the manifest lists; -1 if it cannot be read.
  int file(const std::string& name) const;

  // Leads to the directory, wherever it has moved.
  Path held_path() const;
  const Path& first_path() const { return path_; }
  bool is_at(const Path& path) const;

 private:
  Path path_;
  UniqueFd directory_;
  std::string sealed_manifest_;
  std::map<std::string, UniqueFd> files_;
};

}  // namespace op::fleet
