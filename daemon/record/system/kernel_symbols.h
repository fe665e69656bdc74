#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/addresses.h"
#include "libop/base/files/files.h"

namespace op {

inline constexpr uint64_t kArm64HeadBytes = 0x10000;  // from _text to _stext

// Where the kernel's image starts, from the first lines of /proc/kallsyms. It is 0 if addresses
// are hidden, and nothing if these lines do not tell.
std::optional<RuntimeAddress> parse_kernel_base(std::string_view kallsyms);

// The functions of the kernel and its modules, in a file of a few megabytes. It is read piece by
// piece: mapped, it would be a third of a recorder's memory.
class KernelSymbols {
 public:
  struct Symbol {
    RuntimeAddress start;
    uint64_t size = 0;
    std::string name;
  };

  // The contents of such a file. `stamp` says what it is a list of.
  static std::string encode(std::string_view kallsyms, std::string_view stamp);
  // Nothing if it is not such a file.
  static std::optional<KernelSymbols> open(UniqueFd file);

  std::optional<Symbol> find(RuntimeAddress address) const;
  // Static functions may share a name. Nothing if several have that size too; 0 is any.
  std::optional<RuntimeAddress> find(std::string_view name, uint64_t size);
  std::string_view stamp() const { return stamp_; }

 private:
  void hash_names();

  UniqueFd file_;
  std::string stamp_;
  std::vector<uint64_t> page_starts_;  // the first address of each page of entries
  uint64_t entries_at_ = 0;
  uint64_t names_at_ = 0;
  std::vector<uint16_t> name_hashes_;  // by entry, once a name has been looked for
};

}  // namespace op
