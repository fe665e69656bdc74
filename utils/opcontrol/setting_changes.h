#pragma once

#include <functional>
#include <string>
#include <vector>

#include "daemon/control/settings/settings.h"

namespace op {

using SettingEdit = std::function<void(DaemonSettings&)>;

struct SettingChanges {
  std::vector<std::string> events;  // together they replace the saved list
  std::vector<SettingEdit> edits;

  bool empty() const { return events.empty() && edits.empty(); }
  // Throws if the result would not work on this machine.
  DaemonSettings applied_to(DaemonSettings settings) const;
};

// Each checks an option's value. Paths are made absolute, since the daemon runs elsewhere.
SettingEdit set_separation(const std::string& list);
SettingEdit set_images(const std::string& list);
SettingEdit set_session_dir(const std::string& path);
SettingEdit set_vmlinux(const std::string& path);
SettingEdit set_kernel_range(const std::string& range);
SettingEdit set_max_size(const std::string& size);

}  // namespace op
