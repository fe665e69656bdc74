#pragma once

#include <array>
#include <list>

#include "libop/session/resolved_names.h"
#include "libpp/symbolize/files/binary_finder.h"
#include "libpp/symbolize/image_symbolizer.h"

namespace op::fleet {

// How much a host could tell of a frame. The numbers are stored; the server keeps the best.
enum class Quality : uint8_t { nameless, named, with_line };

struct NamedFrame {
  Quality quality = Quality::nameless;
  std::string symbol;  // demangled
  std::string file;
  uint32_t line = 0;
  ResolvedNames names;  // of its one place; none where not even a function's bounds are known
};

// Names frames from the binaries of this machine. It keeps those that it has read while there is
// room, since every minute brings a few new frames of the same ones.
class FrameNamer {
 public:
  static constexpr uint64_t kRoomBytes = 128 << 20;

  // Past that room, which is for the whole process, even binaries in constant use are let go.
  explicit FrameNamer(SearchPaths paths, uint64_t room_bytes = kRoomBytes)
      : paths_(std::move(paths)), room_bytes_(room_bytes) {}

  // It lasts until the next call of any method.
  ImageSymbolizer& open(const Image& image);
  // After each batch, once its memory is free. Lets go of what the last several did not need.
  void rest();

  // What has gone wrong since the last call, such as a binary that cannot be read.
  std::vector<std::string> take_problems();

 private:
  using FileStamp = std::array<int64_t, 3>;
  static FileStamp stamp_of(ImageSymbolizer& symbolizer);

  struct Opened {
    Opened(Image copy, const SearchPaths& paths)
        : image(std::move(copy)),
          finder(paths),
          symbolizer(0, image, finder),
          stamp(stamp_of(symbolizer)) {}

    Image image;
    BinaryFinder finder;
    ImageSymbolizer symbolizer;
    uint64_t used_in = 0;
    FileStamp stamp;  // of the binary, when it was opened
  };
  void note_problems();
  void drop_saved_symbols();
  void make_room();

  SearchPaths paths_;
  uint64_t room_bytes_;
  std::list<Opened> opened_;  // the latest first
  uint64_t batch_ = 0;
  std::vector<std::string> problems_;
};

NamedFrame name_frame(ImageSymbolizer& image, FileOffset offset);

}  // namespace op::fleet
