#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libop/session/profile.h"
#include "libpp/symbolize/function.h"

// The cost of library code can be charged to the line of the user's own code that called it.
namespace op {

enum class OwnLines {
  none,
  inlined,  // library code that was inlined there; stacks stay whole
  all,      // also what it called, which takes stacks
};

// The words of --own-lines. Throws Error.
OwnLines parse_own_lines(std::string_view word);

// Whether a source file is in a place where systems, compilers and package managers keep theirs.
bool is_library_file(std::string_view path);

// Tells the user's own code from that of libraries.
class OwnCode {
 public:
  // `library_files` are globs for more of those, as in SourceFilter.
  explicit OwnCode(std::vector<std::string> library_files = {});

  bool has(SourceLine line) const;
  // False for the kernel and the system's shared libraries, whose files may be called anything.
  static bool may_be_in(const Image& image);

  // An inline chain up to its innermost own line; all of it if it has none.
  std::span<const InlineFrame> own_part(std::span<const InlineFrame> chain) const;

 private:
  std::vector<std::string> library_files_;
};

// Cuts each count's stack after its innermost frame that `is_own`, if it has one.
void charge_to_own_frames(Profile& profile, const std::vector<bool>& is_own);

}  // namespace op
