#include "utils/opcontrol/setting_changes.h"

#include <absl/strings/ascii.h>
#include <elf.h>

#include "daemon/control/daemon_events.h"
#include "daemon/record/system/kernel_images.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"

namespace op {
namespace {

template <typename T>
SettingEdit assign(T DaemonSettings::*field, T value) {
  return [field, value = std::move(value)](DaemonSettings& settings) { settings.*field = value; };
}

std::string absolute_path(const std::string& path) {
  std::string text = std::filesystem::absolute(path).lexically_normal();
  if (text.size() > 1 && text.ends_with('/')) text.pop_back();
  return text;
}

bool is_elf_file(const std::string& path) {
  return read_at(open_regular(path).get(), 0, SELFMAG) == ELFMAG;
}

}  // namespace

DaemonSettings SettingChanges::applied_to(DaemonSettings settings) const {
  for (const SettingEdit& edit : edits) edit(settings);
  if (!events.empty()) {
    const std::vector<Event> chosen = daemon_events(EventCatalog(), events, print_notice);
    settings.events = full_specs(chosen);
    settings.default_counts = specs_with_default_count(chosen);
  }
  return settings;
}

SettingEdit set_separation(const std::string& list) {
  using namespace dimension;
  DimensionSet chosen;
  for (const std::string& word : split(absl::AsciiStrToLower(list))) {
    if (word == "none") {
      chosen.clear();
    } else if (word == "all") {
      chosen = {kLibrary, kKernel, kThread, kCpu};
    } else if (word == "lib" || word == "library") {
      chosen.insert(kLibrary);
    } else if (word == "kernel") {
      chosen.insert({kLibrary, kKernel});
    } else if (word == "thread") {
      chosen.insert(kThread);
    } else if (word == "cpu") {
      chosen.insert(kCpu);
    } else {
      fail("\"{}\" is not one of none, lib, kernel, thread, cpu and all", printable(word));
    }
  }
  return assign(&DaemonSettings::separation, chosen);
}

SettingEdit set_images(const std::string& list) {
  std::vector<std::string> images;
  for (const std::string& name : split(list == "all" ? "" : list)) {
    std::error_code error;
    std::string path = std::filesystem::canonical(name, error);
    if (error) {
      path = absolute_path(name);
      print_notice(fmt::format("opcontrol: {} does not exist yet", printable(path)));
    }
    if (path.find(',') != std::string::npos) {
      fail("{} has a comma in it, so it cannot be in a list", printable(path));
    }
    images.push_back(std::move(path));
  }
  return assign(&DaemonSettings::images, images);
}

SettingEdit set_session_dir(const std::string& path) {
  return assign(&DaemonSettings::session_dir, absolute_path(path));
}

SettingEdit set_vmlinux(const std::string& path) {
  if (path == "/proc/kallsyms") return assign(&DaemonSettings::vmlinux, {});
  if (access(path.c_str(), F_OK) != 0) {
    throw Error(fmt::format("The specified vmlinux file \"{}\" doesn't exist.", printable(path)))
        .verbatim();
  }
  if (!is_elf_file(path)) {
    fail("{} is not an ELF file; give the uncompressed vmlinux, not vmlinuz", printable(path));
  }
  const KernelImages trial({.vmlinux = path});  // refuses another build, as the daemon would
  return assign(&DaemonSettings::vmlinux, absolute_path(path));
}

SettingEdit set_kernel_range(const std::string& range) {
  const auto address = [](const std::string& text) {
    return parse_number(text.substr(text.starts_with("0x") ? 2 : 0), 16);
  };
  const std::vector<std::string> ends = split(range);
  if (ends.size() != 2 || !address(ends[0]) || address(ends[1]) <= address(ends[0])) {
    fail("{} is not two rising addresses in hex", printable(range));
  }
  return assign(&DaemonSettings::kernel_range, range);
}

SettingEdit set_max_size(const std::string& size) {
  constexpr uint64_t kSmallestLimit = 64 << 10;
  const std::optional<uint64_t> bytes = parse_byte_size(size);
  if (!bytes || (*bytes != 0 && *bytes < kSmallestLimit)) {
    fail("{} is not a size of at least 64K, such as 500M or 2G; 0 removes the limit",
         printable(size));
  }
  return assign(&DaemonSettings::max_bytes, *bytes);
}

}  // namespace op
