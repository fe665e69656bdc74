#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace op {

// The same bytes always give the same file: its header has no name and no time.
class GzipStream {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit GzipStream(Sink sink);
  ~GzipStream();

  void write(std::string_view bytes);
  void finish();

 private:
  void compress_pending(int flush);

  Sink sink_;
  std::unique_ptr<z_stream_s> stream_;
  std::string pending_;
};

}  // namespace op
