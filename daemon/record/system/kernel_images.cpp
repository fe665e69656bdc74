#include "daemon/record/system/kernel_images.h"

#include <algorithm>

#include "daemon/record/system/image_identity.h"
#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/elf/elf_file.h"

namespace op {
namespace {

constexpr uint64_t kMaxKernelBytes = uint64_t{128} << 20;

Image kernel_image(const KernelImages::Settings& settings) {
  Image image{ImageKind::kernel, kKallsyms};
  image.identity.build_id = running_kernel_build_id(settings.root);
  if (settings.vmlinux.empty()) return image;

  const auto file = ElfFile::open(Path(settings.vmlinux));
  if (!file) fail("{} is not a readable, uncompressed vmlinux file", settings.vmlinux);
  const std::string& running = image.identity.build_id;
  if (!running.empty() && file->build_id() != running) {
    fail("{} is not the running kernel, whose build ID is {}", settings.vmlinux, to_hex(running));
  }
  image.identity = image_identity_of(*file);
  image.path = std::filesystem::canonical(settings.vmlinux);
  return image;
}

}  // namespace

KernelImages::KernelImages(const Settings& settings) : root_(settings.root) {
  if (!settings.no_vmlinux) {
    Image image = kernel_image(settings);
    kernel_.start = kernel_.end = running_kernel_base(root_);
    hidden_ = kernel_.start.value == 0;
    if (!hidden_) {
      kernel_.binary =
          std::make_shared<KernelBinary>(std::move(image), kernel_.start, kMaxKernelBytes);
    }
  }
  elsewhere_.binary =
      std::make_shared<Binary>(kernel_.binary ? Image{ImageKind::module, "/kernel-jit"}
                                              : Image{ImageKind::kernel, kNoVmlinux});
}

const Mapping* KernelImages::find(RuntimeAddress address, uint64_t time_ns) {
  Module* module = module_at(address);
  if (module == nullptr && kernel_.contains(address)) return &kernel_;
  if (kernel_.binary) {
    // A module may have been replaced; an address outside them all may be a new one's.
    const uint64_t patience_ns = (module != nullptr ? 250 : 20) * kMillisecondNs;
    const bool is_fresh = !modules_read_ns_ || time_ns > *modules_read_ns_ + patience_ns;
    if (is_fresh) {
      read_modules(time_ns);
      module = module_at(address);
    }
    if (module != nullptr) return mapping_of(*module);
    if (address >= kernel_.start && address - kernel_.start < kMaxKernelBytes) {
      if (is_fresh) kernel_.end = std::max(kernel_.end, address + 1);
      return &kernel_;
    }
  }
  elsewhere_.start = address;  // so its offset is 0, and the address is not given away
  elsewhere_.end = address + 1;
  return &elsewhere_;
}

void KernelImages::read_modules(uint64_t time_ns) {
  modules_read_ns_ = time_ns;
  std::vector<Module> modules;
  for (LoadedModule& loaded : loaded_modules(root_)) {
    const Module* old = module_at(loaded.start);
    const bool is_same =
        old != nullptr && old->loaded.start == loaded.start && old->loaded.name == loaded.name;
    modules.push_back({std::move(loaded), is_same ? old->mapping : Mapping()});
  }
  modules_ = std::move(modules);
}

KernelImages::Module* KernelImages::module_at(RuntimeAddress address) {
  const auto after =
      std::partition_point(modules_.begin(), modules_.end(),
                           [&](const Module& module) { return module.loaded.start <= address; });
  if (after == modules_.begin()) return nullptr;
  Module& module = *(after - 1);
  return address - module.loaded.start < module.loaded.size ? &module : nullptr;
}

// A module that is rebuilt and loaded again often comes back at the same address.
const Mapping* KernelImages::mapping_of(Module& module) {
  if (std::exchange(module.is_checked, true)) return &module.mapping;
  const LoadedModule& loaded = module.loaded;
  const Image image{ImageKind::module, "/" + loaded.name, {module_build_id(root_, loaded.name)}};
  if (!module.mapping.binary || module.mapping.binary->identify() != image) {
    module.mapping = {loaded.start, loaded.start + loaded.size, FileOffset(),
                      std::make_shared<KernelBinary>(image, loaded.start, loaded.size)};
    has_new_module_ = true;
  }
  return &module.mapping;
}

}  // namespace op
