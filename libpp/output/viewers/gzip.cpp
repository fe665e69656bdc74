#include "libpp/output/viewers/gzip.h"

#include <zlib.h>

#include <utility>

#include "libop/base/error.h"

namespace op {
namespace {

constexpr size_t kGzipPieceBytes = size_t{64} << 10;

}  // namespace

GzipStream::GzipStream(Sink sink) : sink_(std::move(sink)), stream_(std::make_unique<z_stream>()) {
  // Higher levels take several times as long for a tenth less.
  constexpr int kLevel = 3;
  constexpr int kWindowWithGzipHeader = MAX_WBITS + 16;
  if (deflateInit2(stream_.get(), kLevel, Z_DEFLATED, kWindowWithGzipHeader, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    fail("cannot compress the report: out of memory");
  }
}

GzipStream::~GzipStream() {
  deflateEnd(stream_.get());
}

void GzipStream::write(std::string_view bytes) {
  for (size_t start = 0; start < bytes.size(); start += kGzipPieceBytes) {
    pending_ += bytes.substr(start, kGzipPieceBytes);
    if (pending_.size() >= kGzipPieceBytes) compress_pending(Z_NO_FLUSH);
  }
}

void GzipStream::finish() {
  compress_pending(Z_FINISH);
}

void GzipStream::compress_pending(int flush) {
  std::string piece(kGzipPieceBytes, '\0');
  stream_->next_in = reinterpret_cast<Bytef*>(pending_.data());
  stream_->avail_in = pending_.size();
  do {
    stream_->next_out = reinterpret_cast<Bytef*>(piece.data());
    stream_->avail_out = piece.size();
    if (deflate(stream_.get(), flush) == Z_STREAM_ERROR) fail("cannot compress the report");
    sink_({piece.data(), piece.size() - stream_->avail_out});
  } while (stream_->avail_out == 0);
  pending_.clear();
}

}  // namespace op
