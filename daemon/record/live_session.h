#pragma once

#include <memory>
#include <optional>
#include <string>

#include "libop/session/writing/session_writer.h"

namespace op {

// The locked directory that recordings go to, and the run that is open in its samples/current.
// While none is, every flush fails. The flushing thread uses the ProfileSink part; call the rest
// only while it cannot.
class LiveSession final : public ProfileSink {
 public:
  // Locks the directory, but leaves the samples alone.
  LiveSession(Path path, SessionDirectory::Policy policy, uint64_t max_bytes = 0);

  void flush(const Profile& batch, const Ledger& ledger) override;
  void keep_image(const Image& image, const ImageCopy& copy) override;
  uint64_t room_for_own_builds() const override;
  void rewrite(const Image& application, const std::function<void(Profile&)>& edit) override;

  // Shows that a run can be added, and changes nothing yet.
  void prepare(RecordingInfo recording, WriterSettings::Mode mode);
  // Opens the run that was prepared.
  void begin();
  void close();
  bool is_open() const { return writer_ != nullptr; }
  // Throws, saying why, if no run is open.
  SessionWriter& writer() const;

  // False if no run is open or someone has deleted it. A system session, which everyone finds by
  // its path, must not have been moved either.
  bool is_in_place() const;
  // Makes the directory again if it has gone and no run is open.
  const SessionDirectory& directory();
  // Null if it has gone.
  const SessionDirectory* existing_directory() const;

 private:
  const Path path_;
  const SessionDirectory::Policy policy_;
  const uint64_t max_bytes_;
  std::optional<SessionDirectory> directory_;
  std::unique_ptr<SessionWriter> prepared_;
  std::unique_ptr<SessionWriter> writer_;
  ino_t current_inode_ = 0;
  std::string why_closed_;
};

}  // namespace op
