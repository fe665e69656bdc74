#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "libop/session/profile.h"

namespace op {

// The paths of a kernel whose names were saved from its list of symbols, and of one without names.
inline constexpr char kKallsyms[] = "/proc/kallsyms";
inline constexpr char kNoVmlinux[] = "/no-vmlinux";

// How the images of one kind behave. Code asks these and not the kind, so a new kind is one row of
// the table in image_traits.cpp.
struct ImageTraits {
  // Where a report looks for the binary, besides the session's copies.
  enum class Lookup : uint8_t {
    none,         // there is no binary
    path,         // the image's path is a file's
    vmlinux,      // by build ID
    module_file,  // NAME.ko, whose sections the kernel laid out as it liked
    vdso,         // the running kernel's, if that is the same
  };
  // When its samples count as their application's, and not as those of the image by itself.
  enum class Charge : uint8_t {
    as_library,  // with --separate=lib
    as_kernel,   // with --separate=kernel
    unless_merged,
    always,
  };

  ImageKind kind = ImageKind::file;
  std::string_view fixed_path;  // empty if the images of this row have many
  Lookup lookup = Lookup::none;
  Charge charge = Charge::as_library;
  bool is_kernel = false;
  bool is_generated = false;       // made at run time, so it has no unwind tables
  bool is_script = false;          // its path is a source file, and its addresses are lines
  bool is_marker = false;          // stands for something other than code
  bool is_attributed = true;       // false if its samples count as lost
  bool is_its_own_symbol = false;  // what has no name goes by the image's
  bool path_is_a_name = false;     // so it is never shortened to its last part
  // Stands for the path when runs are compared, if that holds a process's number.
  std::string_view name_across_runs;
  // Advice for when its names were saved but its lines, or its instructions, are not at hand.
  std::string_view how_to_get_lines;
  std::string_view why_no_code = "its code, or the bounds of its functions, were not found";
};

const ImageTraits& traits_of(const Image& image);

// Whether the image's path is that of a file, and not a label such as "/proc/kallsyms".
inline bool names_a_file(const Image& image) {
  return traits_of(image).lookup == ImageTraits::Lookup::path;
}

// Nothing for a number that this release does not know.
std::optional<ImageKind> image_kind_numbered(uint32_t number);

// The usual image of a marker's kind: "[unknown]", "[unsampled]" or "[guest]".
Image marker_image(ImageKind kind);

// "anon (tgid:PID range:0xSTART-0xEND)"
Image anonymous_image(const AnonymousRegion& region);

// For OProfile's sessions and those of version 1, which have a region only in its image's path.
std::optional<AnonymousRegion> region_in_path(std::string_view path);

}  // namespace op
