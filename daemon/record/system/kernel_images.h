#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/collect/processes/address_space.h"
#include "daemon/record/system/running_kernel.h"
#include "libop/base/files/files.h"

namespace op {

// The kernel or a module, at the address where it was sampled.
class KernelBinary final : public Binary {
 public:
  KernelBinary(Image image, RuntimeAddress start, uint64_t size)
      : Binary(std::move(image)), place_{start, size, image_.identity.build_id} {}

  const KernelPlace* kernel_place() const override { return &place_; }

 private:
  KernelPlace place_;
};

// Tells which image a kernel address is in, following modules as they come and go. It never reads
// the symbols, which would hold up the collecting thread.
class KernelImages {
 public:
  struct Settings {
    bool no_vmlinux = false;
    std::string vmlinux;
    Path root = "/";  // holds proc/ and sys/
  };

  // Throws if the vmlinux is not the running kernel's.
  explicit KernelImages(const Settings& settings);

  // Whether this user may not see where the kernel is, so that all of it is one nameless image.
  bool is_hidden() const { return hidden_; }

  // Never null; valid until the next call.
  const Mapping* find(RuntimeAddress address, uint64_t time_ns);

  // True once after a module is first sampled. Its names are gone if it is unloaded.
  bool take_new_module() { return std::exchange(has_new_module_, false); }

 private:
  struct Module {
    LoadedModule loaded;
    Mapping mapping;          // made when it is first sampled
    bool is_checked = false;  // its build, since the list was last read
  };

  void read_modules(uint64_t time_ns);
  Module* module_at(RuntimeAddress address);
  const Mapping* mapping_of(Module& module);

  Path root_;
  bool hidden_ = false;
  Mapping kernel_;     // its end grows to the highest address that was found to be no module's
  Mapping elsewhere_;  // BPF programs and trampolines; or everything, if there are no names
  std::vector<Module> modules_;
  std::optional<uint64_t> modules_read_ns_;
  bool has_new_module_ = false;
};

}  // namespace op
