#include "libop/session/image_traits.h"

#include <fmt/core.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libop/session/metrics/exact_counts.h"

namespace op {
namespace {

constexpr std::string_view kWhyNoKernelCode =
    "the kernel's code is read from a vmlinux; give --image-path the folder that holds it";
constexpr std::string_view kHowToGetKernelLines =
    "install the kernel's debug package or give the directory of vmlinux with --image-path";
constexpr std::string_view kWhyNoJitCode =
    "JIT code is saved only from a jitdump file or libopagent, and by the daemon only if anyone "
    "could read that file";

// An image has the first row of its kind that has its path, or else the last of its kind.
constexpr ImageTraits kImageTraits[] = {
    {.kind = ImageKind::file, .lookup = ImageTraits::Lookup::path},
    {.kind = ImageKind::kernel,
     .fixed_path = kKallsyms,
     .lookup = ImageTraits::Lookup::vmlinux,
     .charge = ImageTraits::Charge::as_kernel,
     .is_kernel = true,
     .how_to_get_lines = kHowToGetKernelLines,
     .why_no_code = kWhyNoKernelCode},
    {.kind = ImageKind::kernel,
     .fixed_path = kNoVmlinux,
     .charge = ImageTraits::Charge::as_kernel,
     .is_kernel = true,
     .is_its_own_symbol = true,
     .why_no_code = kWhyNoKernelCode},
    {.kind = ImageKind::kernel,
     .lookup = ImageTraits::Lookup::path,
     .charge = ImageTraits::Charge::as_kernel,
     .is_kernel = true,
     .how_to_get_lines = kHowToGetKernelLines,
     .why_no_code = kWhyNoKernelCode},
    {.kind = ImageKind::module,
     .lookup = ImageTraits::Lookup::module_file,
     .charge = ImageTraits::Charge::as_kernel,
     .is_kernel = true,
     .how_to_get_lines = "give the directory of its .ko file with --image-path",
     .why_no_code =
         "a module's code is read from its .ko file; give --image-path the folder that holds it"},
    {.kind = ImageKind::vdso, .lookup = ImageTraits::Lookup::vdso},
    {.kind = ImageKind::anonymous,
     .charge = ImageTraits::Charge::unless_merged,
     .is_generated = true,
     .is_its_own_symbol = true,
     .name_across_runs = "[anonymous]",
     .why_no_code = kWhyNoJitCode},
    {.kind = ImageKind::jit,
     .charge = ImageTraits::Charge::unless_merged,
     .is_generated = true,
     .name_across_runs = "[jit]",
     .why_no_code = kWhyNoJitCode},
    {.kind = ImageKind::script,
     .charge = ImageTraits::Charge::unless_merged,
     .is_script = true,
     .why_no_code = "it is interpreted; annotate its source with --source"},
    {.kind = ImageKind::unknown,
     .fixed_path = "[unknown]",
     .is_marker = true,
     .is_attributed = false,
     .is_its_own_symbol = true},
    {.kind = ImageKind::task, .path_is_a_name = true},
    {.kind = ImageKind::unsampled,
     .fixed_path = kProbeCostImage,
     .charge = ImageTraits::Charge::always,
     .is_marker = true,
     .is_its_own_symbol = true,
     .why_no_code = "it is the time that counting calls took"},
    {.kind = ImageKind::unsampled,
     .fixed_path = "[unsampled]",
     .charge = ImageTraits::Charge::always,
     .is_marker = true,
     .is_its_own_symbol = true,
     .why_no_code = "it is CPU time that no sample fell in"},
    {.kind = ImageKind::guest,
     .fixed_path = "[guest]",
     .is_marker = true,
     .is_its_own_symbol = true,
     .why_no_code = "it is time in a virtual machine; profile that from the inside"},
};

// The number between `prefix` and `terminator`; `text` moves up to the terminator.
std::optional<uint64_t> take_number(std::string_view& text, std::string_view prefix,
                                    char terminator, int base) {
  const size_t end = text.find(terminator, prefix.size());
  if (!text.starts_with(prefix) || end == std::string_view::npos) return std::nullopt;
  const auto number = parse_number(text.substr(prefix.size(), end - prefix.size()), base);
  text.remove_prefix(end);
  return number;
}

}  // namespace

const ImageTraits& traits_of(const Image& image) {
  const ImageTraits* found = kImageTraits;
  for (const ImageTraits& row : kImageTraits) {
    if (row.kind != image.kind) continue;
    found = &row;
    if (row.fixed_path.empty() || row.fixed_path == image.path) break;
  }
  return *found;
}

std::optional<ImageKind> image_kind_numbered(uint32_t number) {
  for (const ImageTraits& row : kImageTraits) {
    if (static_cast<uint32_t>(row.kind) == number) return row.kind;
  }
  return std::nullopt;
}

Image marker_image(ImageKind kind) {
  return {.kind = kind, .path = std::string(traits_of({.kind = kind}).fixed_path)};
}

Image anonymous_image(const AnonymousRegion& region) {
  return {.kind = ImageKind::anonymous,
          .path = fmt::format("anon (tgid:{} range:{:#x}-{:#x})", region.pid, region.start.value,
                              region.end.value),
          .region = region};
}

std::optional<AnonymousRegion> region_in_path(std::string_view path) {
  constexpr std::string_view kPid = " (tgid:";
  path.remove_prefix(std::min(path.rfind(kPid), path.size()));
  const auto pid = take_number(path, kPid, ' ', 10);
  const auto start = take_number(path, " range:0x", '-', 16);
  const auto end = take_number(path, "-0x", ')', 16);
  if (!pid || !start || !end) return std::nullopt;
  return AnonymousRegion{static_cast<int32_t>(*pid), RuntimeAddress(*start), RuntimeAddress(*end)};
}

}  // namespace op
