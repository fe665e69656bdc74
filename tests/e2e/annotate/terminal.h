#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <string>

#include "libop/base/error.h"
#include "libop/base/files/unique_fd.h"

namespace op::test {

// A pseudo-terminal for one command that prints less than 4 KiB on it.
class Terminal {
 public:
  Terminal() {
    if (!screen_ || unlockpt(screen_.get()) != 0) fail_errno("open a pseudo-terminal");
    device_ = UniqueFd(open(ptsname(screen_.get()), O_RDWR | O_NOCTTY | O_CLOEXEC));
  }

  // For RunOptions::before_exec.
  std::function<void()> as(int fd) const {
    return [this, fd] { dup2(device_.get(), fd); };
  }

  // Once the command has ended.
  std::string text() {
    device_ = UniqueFd();
    std::string text;
    for (char byte = 0; read(screen_.get(), &byte, 1) == 1;) text += byte;
    return text;
  }

 private:
  UniqueFd screen_{posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
  UniqueFd device_;
};

}  // namespace op::test
