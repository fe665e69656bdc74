#include "libop/base/files/draft_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "libop/base/clock.h"
#include "libop/base/error.h"

namespace op {

DraftFile::DraftFile(Path path, mode_t mode) : path_(std::move(path)) {
  struct stat status {};
  const bool in_place = lstat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
  if (!in_place) {
    draft_ = path_.parent_path() / fmt::format(".draft-{}-{}", getpid(), monotonic_ns());
  }
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (in_place ? O_TRUNC : O_EXCL);
  fd_ = UniqueFd(open((in_place ? path_ : draft_).c_str(), flags, mode));
  if (!fd_) fail_errno("write", path_.native());
}

DraftFile::~DraftFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void DraftFile::write(std::string_view bytes) {
  write_all(fd_.get(), bytes, path_.native());
}

void DraftFile::commit() {
  if (close(fd_.release()) != 0 ||
      (!draft_.empty() && rename(draft_.c_str(), path_.c_str()) != 0)) {
    fail_errno("write", path_.native());
  }
  draft_.clear();
}

}  // namespace op
