#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "libop/base/files/unique_fd.h"

namespace op {

using Path = std::filesystem::path;

inline constexpr size_t kDefaultReadLimit = size_t{256} << 20;

// Opens a regular file for reading and never blocks on a FIFO or touches a device. On failure the
// descriptor is empty and errno says why. `flags` may add O_NOFOLLOW.
UniqueFd open_regular(const Path& path, int directory = AT_FDCWD, int flags = 0);

// The rest of a descriptor; nothing, with errno set, on an error or past `limit` bytes.
std::optional<std::string> read_all(int fd, size_t limit = kDefaultReadLimit);

// Up to `size` bytes of a regular file: fewer at its end, none on an error.
std::string read_at(int fd, uint64_t offset, size_t size);

// A whole regular file, /proc and /sys included.
std::optional<std::string> try_read_file(const Path& path, size_t limit = kDefaultReadLimit);
std::string read_file(const Path& path, size_t limit = kDefaultReadLimit);

// `name` is for the error message.
void write_all(int fd, std::string_view bytes, std::string_view name);

// Replaces a file in one step, so that a failure leaves no half of it. What is not a regular
// file, such as /dev/stdout, is written in place.
void write_file(const Path& path, std::string_view bytes, mode_t mode = 0666);

}  // namespace op
