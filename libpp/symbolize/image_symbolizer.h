#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libop/base/files/files.h"
#include "libop/elf/elf_file.h"
#include "libpp/symbolize/function.h"

namespace op {

class BinaryFinder;
struct ResolvedNames;

// Why an image gives less than it might.
struct ImageProblem {
  enum class Kind {
    missing,        // the binary was not found
    changed,        // only another build was found, and it is not used
    damaged,        // a copy in the session or the archive fails its checksum, and is not used
    modified_time,  // a legacy session's binary has another time stamp, but is used
    no_symbols,     // it is stripped
    no_lines,       // lines were asked for, and it has none
    missing_dwarf,  // a .dwo or dwz file was not found
  };
  Kind kind;
  std::string message;  // a whole line for stderr, with the remedy

  // Whether the binary, or a copy of it, could not be used at all.
  bool is_unusable_binary() const {
    return kind == Kind::missing || kind == Kind::changed || kind == Kind::damaged;
  }
};

// A file that an image's names or lines came from.
struct UsedFile {
  enum class Role {
    binary,
    debug_file,
    supplement,  // a .dwo, .dwp or dwz file
  };
  Role role;
  Path path;  // where it was found
  // Copied to this absolute path under an archive or a root, it is found again. A debug file
  // goes in .debug/ beside its binary.
  Path archive_path;
  int fd = -1;                // of a binary or a debug file, for as long as the Symbolizer lives
  bool is_kept_copy = false;  // the session's
};

// Names the code of one image, for one thread at a time. Files are read when first needed, and
// what cannot be read is a problem(), never an error.
class ImageSymbolizer {
 public:
  // `image` and `finder` must outlive it.
  ImageSymbolizer(ImageId id, const Image& image, const BinaryFinder& finder);
  ~ImageSymbolizer();

  const Image& image() const;

  // The address to show: as in the binary if that was found, where JIT code ran, else the offset.
  LinkAddress address_of(FileOffset offset);

  // For a frame, pass its lookup_offset().
  const Function& function_at(FileOffset offset);
  SourceLine line_at(FileOffset offset);
  // Outermost first, and never empty: the first level is function_at() and the last has line_at().
  std::vector<InlineFrame> inline_chain_at(FileOffset offset);

  // For an instruction of `function`, sampled or not.
  SourceLine line_at(const Function& function, LinkAddress address);
  // The line of its first instruction, or for an inlined function of its declaration.
  SourceLine location_of(const Function& function);
  // The machine code of one of its ranges; empty if that is not at hand.
  std::string code(const Function& function, const AddressRange& range);

  // Null if no binary of the right build was found, or the image has no file.
  const ElfFile* binary();
  Path binary_path();
  // Whether another build is now at the image's path.
  bool was_rebuilt();
  // Of a file that a line has named, as it was compiled; empty if the compiler did not record it.
  std::string_view source_md5(std::string_view file);

  // What the sessions hold in place of the binary.
  const std::vector<ResolvedNames>& resolved_names() const;

  // What has come up in the work done so far.
  std::vector<ImageProblem> problems() const;
  // Unlike the problem, this holds even if only exported functions have come up.
  bool is_stripped() const;
  // Looks for the debug file too. Has the .dwo files of the inline chains asked for so far.
  std::vector<UsedFile> used_files();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace op
