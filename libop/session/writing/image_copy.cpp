#include "libop/session/writing/image_copy.h"

#include <sys/stat.h>

#include "libop/base/error.h"
#include "libop/base/file_time.h"

namespace op {

ImageCopy copy_of_file(int fd) {
  struct stat status {};
  if (fstat(fd, &status) != 0) fail_errno("examine a binary");
  return {.fd = fd,
          .ranges = {{0, static_cast<uint64_t>(status.st_size)}},
          .modified_ns = modified_ns(status),
          .world_readable = (status.st_mode & S_IROTH) != 0};
}

}  // namespace op
