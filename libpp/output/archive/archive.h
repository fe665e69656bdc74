#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libpp/output/archive/archive_contents.h"
#include "libpp/output/archive/held_sessions.h"
#include "libpp/report/annotate/source_files.h"
#include "libpp/report/profile_request.h"

namespace op {

struct ArchiveRequest {
  ProfileRequest profile;
  bool with_source = false;
  SourceSearch search;
};

// The samples that a specification selects, with every file that reports read for them.
class Archive {
 public:
  // `notify` hears of binaries and source files that cannot be found.
  Archive(const Specification& specification, ArchiveRequest request, const Notify& notify);

  // What write() reads.
  const std::vector<Path>& files() const { return read_files_; }
  // One paragraph on what its readers can learn.
  std::string disclosure() const;

  // Makes a directory that `archive:DIRECTORY` reports from.
  void write(const Path& directory) const { write_archive(contents_, directory); }

 private:
  using Kind = ArchiveContents::Kind;
  using Session = ArchiveContents::Session;

  void add_session(Specification specification, const HeldSession& held);
  void add_binaries(Session& session);
  void add_sources(Session& session);
  void add_legacy_files(const Session& session, const Path& directory);
  void add_logs(const Path& directory);
  bool add_file(Kind kind, const Path& from, const Path& to, int fd = -1);
  void note(std::string_view notice);

  ArchiveRequest request_;
  std::vector<HeldSession> held_;
  ArchiveContents contents_;
  std::vector<Path> read_files_;
  std::vector<std::string> notices_;
};

}  // namespace op
