#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "libop/session/image_traits.h"

namespace op {

class ElfFile;
class ProfileSink;
class UnwindTable;

// Where the kernel or a module lies in the running kernel.
struct KernelPlace {
  RuntimeAddress start;
  uint64_t size = 0;
  std::string build_id;
};

// An image as the collector holds it: shared by the mappings of every process that runs it, and
// dropped with the last. The base class serves where nothing is read from a file.
class Binary {
 public:
  explicit Binary(Image image) : image_(std::move(image)), traits_(traits_of(image_)) {}
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;
  virtual ~Binary() = default;

  const ImageTraits& traits() const { return traits_; }
  const std::string& path() const { return image_.path; }

  // Called only for a binary that a sample needs, so finding its identity can wait until then.
  virtual const Image& identify() { return image_; }
  // Null if it has none.
  virtual UnwindTable* unwind_table() { return nullptr; }
  // Null if no ELF file holds it.
  virtual const ElfFile* elf() { return nullptr; }
  // Fewer bytes, or none, where they cannot be had.
  virtual std::string read(FileOffset /*offset*/, size_t /*size*/) { return {}; }
  // Where it begins in the file that is mapped, which may be an archive.
  virtual FileOffset start_in_file() const { return {}; }
  // Null unless the running kernel's list of symbols can name its code.
  virtual const KernelPlace* kernel_place() const { return nullptr; }

  void mark_as_interpreter() { is_interpreter_ = true; }

  // For the thread that writes, once it is identified. `sink_number` tells one sink from the next.
  virtual void note_sampled(uint64_t /*sink_number*/) {}
  // Gives the sink a copy if it has samples of this binary and a report would not find it.
  virtual void keep_if_needed(ProfileSink& /*sink*/, uint64_t /*sink_number*/) {}

 protected:
  Image image_;

 private:
  friend class FrameTable;
  const ImageTraits& traits_;
  uint64_t serial_ = 0;
  bool is_interpreter_ = false;
};

// Whether a mapping of this name is memory that no file backs: //anon, [heap] and so on.
bool is_anonymous_mapping(std::string_view path);
bool is_memfd(std::string_view path);
// The kernel adds " (deleted)" to the path of a file that has no name any more.
std::string_view without_deleted_mark(std::string_view path);
// A runtime maps such a file to tell profilers where it describes its code.
bool is_jit_dump(std::string_view path);

}  // namespace op
