#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/collect/batch.h"
#include "daemon/record/system/kernel_symbols.h"
#include "libop/base/files/files.h"

namespace op {

// Saves the names of the kernel and module functions that a batch hit. Reading /proc/kallsyms
// costs more than a whole short recording, so the list is kept, for its reader alone, until the
// next boot or until a module that it lacks is sampled. One thread owns it.
class KernelNamer {
 public:
  // `root` holds proc/ and sys/. The list is kept under the first of `cache_places` that works.
  explicit KernelNamer(Path root = "/", std::vector<Path> cache_places = default_cache_places())
      : root_(std::move(root)), cache_places_(std::move(cache_places)) {}

  void name(Batch& batch);
  std::optional<RuntimeAddress> find_function(std::string_view name, uint64_t size);

  static std::vector<Path> default_cache_places();

 private:
  // Null if the binary is a module that has been unloaded.
  const KernelSymbols* symbols_for(const Binary& binary, const KernelPlace& place);
  // `needed` is a part of its stamp.
  KernelSymbols* symbols_with(std::string_view needed);
  std::string current_stamp() const;
  std::string boot_line() const;
  UniqueFd open_cache() const;

  Path root_;
  std::vector<Path> cache_places_;
  std::optional<KernelSymbols> symbols_;
};

}  // namespace op
