#include "daemon/record/live_session.h"

#include <sys/stat.h>

#include <csignal>

#include "libop/base/error.h"
#include "libop/session/reading/session_reader.h"

namespace op {
namespace {

constexpr char kSessionIsClosed[] = "the session is closed";

ino_t inode_of_current(const SessionDirectory& directory) {
  struct stat status {};
  fstatat(directory.samples().fd(), kCurrentSession, &status, AT_SYMLINK_NOFOLLOW);
  return status.st_ino;
}

bool was_deleted(const SessionDirectory& directory) {
  struct stat status {};
  return fstat(directory.samples().fd(), &status) == 0 && status.st_nlink == 0;
}

bool may_be_running(int32_t pid) {
  return pid <= 0 || kill(pid, 0) == 0 || errno == EPERM;
}

}  // namespace

LiveSession::LiveSession(Path path, SessionDirectory::Policy policy, uint64_t max_bytes)
    : path_(std::move(path)),
      policy_(policy),
      max_bytes_(max_bytes),
      directory_(std::in_place, path_, policy),
      why_closed_(kSessionIsClosed) {}

void LiveSession::flush(const Profile& batch, const Ledger& ledger) {
  writer().flush(batch, ledger);
}

void LiveSession::keep_image(const Image& image, const ImageCopy& copy) {
  writer().keep_image(image, copy);
}

// The daemon sees everyone's builds, and would fill the disk with them.
uint64_t LiveSession::room_for_own_builds() const {
  return policy_ == SessionDirectory::Policy::personal ? writer().room_for_own_builds() : 0;
}

void LiveSession::rewrite(const Image& application, const std::function<void(Profile&)>& edit) {
  writer().rewrite(application, edit);
}

void LiveSession::prepare(RecordingInfo recording, WriterSettings::Mode mode) {
  close();
  try {
    const WriterSettings settings{.mode = mode,
                                  .max_bytes = max_bytes_,
                                  .is_running = may_be_running,
                                  .wait_for_begin = true};
    prepared_ = std::make_unique<SessionWriter>(directory(), std::move(recording), settings);
  } catch (const Error& error) {
    why_closed_ = error.what();
    throw;
  }
}

void LiveSession::begin() {
  std::unique_ptr<SessionWriter> writer = std::move(prepared_);
  try {
    writer->begin();
  } catch (const Error& error) {
    why_closed_ = error.what();
    throw;
  }
  writer_ = std::move(writer);
  current_inode_ = inode_of_current(*directory_);
}

void LiveSession::close() {
  prepared_.reset();
  writer_.reset();
  why_closed_ = kSessionIsClosed;
}

SessionWriter& LiveSession::writer() const {
  if (!writer_) throw Error(why_closed_);
  return *writer_;
}

bool LiveSession::is_in_place() const {
  if (!writer_) return false;
  if (policy_ == SessionDirectory::Policy::personal) return !was_deleted(*directory_);
  return directory_->still_exists() && inode_of_current(*directory_) == current_inode_ &&
         is_native_session(directory_->samples().path_of(kCurrentSession));
}

const SessionDirectory& LiveSession::directory() {
  if (!writer_ && !prepared_ && existing_directory() == nullptr) directory_.emplace(path_, policy_);
  return *directory_;
}

const SessionDirectory* LiveSession::existing_directory() const {
  return directory_ && directory_->still_exists() ? &*directory_ : nullptr;
}

}  // namespace op
