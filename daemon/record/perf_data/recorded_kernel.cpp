#include "daemon/record/perf_data/recorded_kernel.h"

#include <sys/utsname.h>

#include <algorithm>

#include "daemon/record/system/kernel_images.h"
#include "libop/base/text.h"

namespace op {
namespace {

// The name of the symbol at the mapping's offset follows it: "_text" or "_stext".
constexpr std::string_view kRecordedKernelName = "[kernel.kallsyms]";

RuntimeAddress end_of_mapping(const MappingRecord& record) {
  return record.start + std::min(record.size, UINT64_MAX - record.start.value);
}

// As /proc/modules has it, from "/lib/modules/.../snd-hda.ko.xz" or "[snd_hda]".
std::string recorded_module_name(std::string_view path) {
  std::string name(base_name(path));
  name =
      path.starts_with('[') ? name.substr(1, name.find(']') - 1) : name.substr(0, name.find(".ko"));
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

}  // namespace

RecordedKernel::RecordedKernel(const PerfDataHeader& header, Path root)
    : header_(header), root_(std::move(root)), namer_(root_) {}

void RecordedKernel::add(const MappingRecord& record) {
  if (record.path.starts_with(kRecordedKernelName)) {
    add_kernel(record);
  } else if (record.path.starts_with('/') || record.path.starts_with('[')) {
    add_module(record);
  }
}

const Mapping* RecordedKernel::find(RuntimeAddress address) const {
  if (const Mapping* module = modules_.find(address)) return module;
  return kernel_.contains(address) ? &kernel_ : nullptr;
}

std::string RecordedKernel::build_id_of(const MappingRecord& record, std::string_view path) const {
  const auto listed = header_.build_ids.find(path);
  if (!record.build_id.empty() || listed == header_.build_ids.end())
    return std::string(record.build_id);
  return listed->second;
}

// For a recording without build IDs. The kernel's address is drawn anew at each boot.
bool RecordedKernel::is_this_boot(RuntimeAddress recorded_base, RuntimeAddress running_base) const {
  utsname running{};
  return uname(&running) == 0 && recorded_base == running_base &&
         header_.machine.kernel_release == running.release &&
         header_.machine.host_name == running.nodename;
}

void RecordedKernel::add_kernel(const MappingRecord& record) {
  // A perf that may not see kernel addresses writes zeros.
  if (record.offset.value == 0) {
    kernel_ = {RuntimeAddress(), RuntimeAddress(UINT64_MAX), FileOffset(),
               std::make_shared<Binary>(Image{.kind = ImageKind::kernel, .path = kNoVmlinux})};
    return;
  }
  const bool is_at_text = record.path.substr(kRecordedKernelName.size()) == "_text";
  const bool is_arm64 = header_.machine.architecture == "aarch64";
  const RuntimeAddress base(record.offset.value - (!is_at_text && is_arm64 ? kArm64HeadBytes : 0));
  kernel_ = {base, end_of_mapping(record)};

  const std::string running_id = running_kernel_build_id(root_);
  const RuntimeAddress running_base = running_kernel_base(root_);
  std::string id = build_id_of(record, kRecordedKernelName);
  is_this_boot_ = (id.empty() || id == running_id) && is_this_boot(base, running_base);
  is_running_ = is_this_boot_ || (!id.empty() && id == running_id && is_at_text);
  if (is_running_) loaded_modules_ = loaded_modules(root_);
  // Offsets from _stext would find the wrong functions in the right vmlinux.
  if (!is_at_text) id.clear();
  Image image{ImageKind::kernel, kKallsyms, {is_running_ ? running_id : id}};
  if (is_running_ && running_base.value != 0) {
    kernel_.binary =
        std::make_shared<KernelBinary>(std::move(image), running_base, kernel_.end - base);
  } else {
    kernel_.binary = std::make_shared<Binary>(std::move(image));
  }
}

void RecordedKernel::add_module(const MappingRecord& record) {
  if (record.start.value == 0 || record.size == 0) return;
  const std::string name = recorded_module_name(record.path);
  Image image{ImageKind::module, "/" + name, {build_id_of(record, record.path)}};
  Mapping mapping{record.start, end_of_mapping(record), FileOffset(),
                  std::make_shared<Binary>(image)};

  for (const LoadedModule& loaded : loaded_modules_) {
    if (loaded.name != name || loaded.start.value == 0) continue;
    std::string& id = image.identity.build_id;
    const std::string loaded_id = module_build_id(root_, name);
    const bool is_unmoved =
        is_this_boot_ && loaded.start == record.start && loaded.size == record.size;
    if (id.empty() ? !is_unmoved : id != loaded_id) continue;
    id = loaded_id;
    mapping.binary = std::make_shared<KernelBinary>(image, loaded.start, loaded.size);
  }
  modules_.add(std::move(mapping));
}

}  // namespace op
