#include "libpp/report/own_lines.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libpp/report/annotate/source_files.h"

namespace op {
namespace {

constexpr auto kLibraryRoots = std::to_array<std::string_view>(
    {"/usr/include/", "/usr/lib/", "/usr/lib64/", "/usr/local/include/", "/usr/local/lib/",
     "/usr/local/go/", "/usr/share/go", "/usr/src/rustc-", "/rustc/", "/rust/deps/", "/nix/store/",
     "<frozen "});
// Toolchains and packages may be installed anywhere.
constexpr auto kLibraryFolders = std::to_array<std::string_view>(
    {"/include/c++/", "/lib/gcc/", "/lib/clang/", "/sysroot/usr/include/", "-linux-gnu/include/",
     "/.conan/", "/.conan2/", "/vcpkg_installed/", "/_deps/", "/cargo/registry/", "/.cargo/",
     "/.rustup/", "/pkg/mod/", "/lib/python3", "/site-packages/", "/node_modules/"});

}  // namespace

OwnLines parse_own_lines(std::string_view word) {
  const std::string lower = absl::AsciiStrToLower(std::string(word));
  if (lower.empty() || lower == "all") return OwnLines::all;
  if (lower == "inlined") return OwnLines::inlined;
  if (lower == "none") return OwnLines::none;
  fail("\"{}\" is not one of all, inlined, none", printable(word));
}

bool is_library_file(std::string_view path) {
  return std::ranges::any_of(kLibraryRoots, [&](auto root) { return path.starts_with(root); }) ||
         std::ranges::any_of(kLibraryFolders,
                             [&](auto folder) { return path.find(folder) != path.npos; });
}

OwnCode::OwnCode(std::vector<std::string> library_files)
    : library_files_(std::move(library_files)) {}

bool OwnCode::has(SourceLine line) const {
  return line.known() && !is_library_file(line.file) &&
         (library_files_.empty() || !SourceFilter{.include = library_files_}.admits(line.file));
}

bool OwnCode::may_be_in(const Image& image) {
  const std::string_view path = image.path;
  const bool is_installed = path.starts_with("/lib") || is_library_file(path);
  return !traits_of(image).is_kernel && traits_of(image).lookup != ImageTraits::Lookup::vdso &&
         !(is_installed && base_name(path).find(".so") != path.npos);
}

std::span<const InlineFrame> OwnCode::own_part(std::span<const InlineFrame> chain) const {
  for (size_t size = chain.size(); size > 0; --size) {
    if (has(chain[size - 1].location)) return chain.first(size);
  }
  return chain;
}

void charge_to_own_frames(Profile& profile, const std::vector<bool>& is_own) {
  std::vector<StackId> innermost(profile.stacks.size());
  for (StackId id = 0; id < innermost.size(); ++id) {
    const Stack& stack = profile.stacks[id];
    innermost[id] = is_own[stack.frame]     ? id
                    : is_root(stack.parent) ? kStackRoot
                                            : innermost[stack.parent];
  }
  for (Count& count : profile.counts) {
    if (!is_root(innermost[count.stack])) count.stack = innermost[count.stack];
  }
}

}  // namespace op
