#include "daemon/record/system/kernel_namer.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "daemon/record/system/running_kernel.h"
#include "libop/base/text.h"

namespace op {
namespace {

constexpr char kCacheFile[] = "kernel-symbols";

// A stamp is the boot's line and then one of these for each module.
std::string module_line(std::string_view name, RuntimeAddress start, std::string_view build_id) {
  return fmt::format("\n{} {:x} {};", name, start.value, to_hex(build_id));
}

bool try_write_all(int fd, std::string_view bytes) {
  return write(fd, bytes.data(), bytes.size()) == std::ssize(bytes);
}

// Gives the file, or none if it cannot be stored. The next recording then reads the list again.
UniqueFd store_symbols(int directory, std::string_view bytes) {
  const std::string draft = fmt::format("{}.{}", kCacheFile, gettid());
  UniqueFd file(openat(directory, draft.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (try_write_all(file.get(), bytes) &&
      renameat(directory, draft.c_str(), directory, kCacheFile) == 0) {
    return file;
  }
  unlinkat(directory, draft.c_str(), 0);
  return {};
}

}  // namespace

std::vector<Path> KernelNamer::default_cache_places() {
  if (geteuid() == 0) return {"/run", "/tmp"};
  const char* runtime = std::getenv("XDG_RUNTIME_DIR");
  if (runtime != nullptr && runtime[0] == '/') return {runtime, "/tmp"};
  return {"/tmp"};
}

void KernelNamer::name(Batch& batch) {
  std::map<ImageId, std::vector<FileOffset>> hits;
  for (const Frame& frame : batch.profile.frames) {
    const ImageTraits& traits = traits_of(batch.profile.images[frame.image]);
    if (traits.is_kernel && traits.lookup != ImageTraits::Lookup::path) {
      hits[frame.image].push_back(frame.lookup_offset());
    }
  }
  for (auto& [id, offsets] : hits) {
    const Binary& binary = *batch.binaries[id];
    const KernelPlace* place = binary.kernel_place();
    const KernelSymbols* symbols = place != nullptr ? symbols_for(binary, *place) : nullptr;
    if (symbols == nullptr) continue;
    std::sort(offsets.begin(), offsets.end());
    std::vector<SavedSymbol>& saved = batch.profile.images[id].symbols;
    for (const FileOffset offset : offsets) {
      if (!saved.empty() && offset - saved.back().offset < saved.back().size) continue;
      const auto symbol = symbols->find(place->start + offset.value);
      if (!symbol || symbol->start < place->start) continue;
      const uint64_t start = symbol->start - place->start;
      saved.push_back(
          {FileOffset(start), std::min(symbol->size, place->size - start), symbol->name});
    }
  }
}

const KernelSymbols* KernelNamer::symbols_for(const Binary& binary, const KernelPlace& place) {
  return symbols_with(binary.traits().lookup == ImageTraits::Lookup::module_file
                          ? module_line(binary.path().substr(1), place.start, place.build_id)
                          : "");
}

std::optional<RuntimeAddress> KernelNamer::find_function(std::string_view name, uint64_t size) {
  KernelSymbols* symbols = symbols_with("");
  return symbols != nullptr ? symbols->find(name, size) : std::nullopt;
}

KernelSymbols* KernelNamer::symbols_with(std::string_view needed) {
  const auto covers = [&](std::string_view stamp) {
    return stamp.find(needed) != std::string_view::npos;
  };
  if (symbols_ && covers(symbols_->stamp())) return &*symbols_;

  const std::string boot = boot_line();
  const UniqueFd cache = boot.empty() ? UniqueFd() : open_cache();
  auto stored = KernelSymbols::open(open_regular(kCacheFile, cache.get(), O_NOFOLLOW));
  if (stored && stored->stamp().starts_with(boot) && covers(stored->stamp())) {
    return &*(symbols_ = std::move(stored));
  }

  const std::string stamp = current_stamp();
  if (!covers(stamp)) return nullptr;
  const std::string bytes =
      KernelSymbols::encode(try_read_file(root_ / "proc/kallsyms").value_or(""), stamp);
  // If a module came or went while the list was read, it is not what the stamp says.
  UniqueFd file =
      cache && stamp == current_stamp() ? store_symbols(cache.get(), bytes) : UniqueFd();
  if (!file) {
    file.reset(memfd_create(kCacheFile, MFD_CLOEXEC));
    try_write_all(file.get(), bytes);
  }
  symbols_ = KernelSymbols::open(std::move(file));
  return symbols_ ? &*symbols_ : nullptr;
}

std::string KernelNamer::boot_line() const {
  return try_read_file(root_ / "proc/sys/kernel/random/boot_id").value_or("");
}

std::string KernelNamer::current_stamp() const {
  std::string stamp = boot_line();
  for (const LoadedModule& module : loaded_modules(root_)) {
    stamp += module_line(module.name, module.start, module_build_id(root_, module.name));
  }
  return stamp;
}

// Anyone can make a directory of this name in /tmp, so one that is not ours alone is passed over.
UniqueFd KernelNamer::open_cache() const {
  for (const Path& place : cache_places_) {
    const Path path = place / fmt::format("oprofile-cache-{}", geteuid());
    mkdir(path.c_str(), 0700);
    UniqueFd directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    if (fstat(directory.get(), &status) == 0 && status.st_uid == geteuid() &&
        (status.st_mode & (S_IRWXG | S_IRWXO)) == 0) {
      return directory;
    }
  }
  return {};
}

}  // namespace op
