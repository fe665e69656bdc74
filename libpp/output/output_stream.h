#pragma once

#include <fmt/format.h>

#include <memory>
#include <string_view>
#include <utility>

#include "libop/base/error.h"
#include "libop/base/files/files.h"

namespace op {

// Where a report goes as it is made. A file keeps its old contents until finish(), whether the
// report fails or is interrupted. Only one stream at a time may write to a file.
class OutputStream {
 public:
  // An empty path, or "-", is stdout. Nothing is opened until there are bytes for it.
  explicit OutputStream(const Path& path);
  ~OutputStream();

  bool is_terminal() const;

  void write(std::string_view bytes) {
    buffer_.append(bytes);
    flush_if_full();
  }
  template <typename... Values>
  void print(fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(fmt::appender(buffer_), format, std::forward<Values>(values)...);
    flush_if_full();
  }

  // What is still in the buffer is dropped unless this is called.
  void finish();

 private:
  class File;
  static constexpr size_t kBufferBytes = size_t{64} << 10;

  void flush_if_full() {
    if (buffer_.size() >= kBufferBytes) flush();
  }
  void flush();

  Path path_;
  std::unique_ptr<File> file_;
  fmt::memory_buffer buffer_;
};

// Says so if a file's name promises a picture or a document, which no format here makes.
void warn_of_misleading_name(const Path& file, std::string_view format, const Notify& notify);

}  // namespace op
