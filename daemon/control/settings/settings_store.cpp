#include "daemon/control/settings/settings_store.h"

#include <cstdio>

#include "libop/base/error.h"

namespace op {

SettingsStore::SettingsStore(const ControlPlaces& places)
    : current_(places.settings / "daemonrc"),
      pending_(places.settings / "daemonrc_new"),
      fallback_(places.fallback_daemonrc) {}

DaemonSettings SettingsStore::load() const {
  constexpr size_t kMaxFileBytes = 1 << 20;
  for (const Path& path : {pending_, current_, fallback_}) {
    if (access(path.c_str(), F_OK) != 0) continue;
    const std::string text = read_file(path, kMaxFileBytes);
    try {
      return parse_daemonrc(text);
    } catch (const Error& error) {
      fail("{}: {}. Correct the file or delete it.", path.string(), error.what());
    }
  }
  return {};
}

void SettingsStore::save(const DaemonSettings& settings, bool daemon_is_running) const {
  const Path& path = daemon_is_running ? pending_ : current_;
  std::error_code ignored;  // opening it tells what is wrong
  std::filesystem::create_directories(path.parent_path(), ignored);
  Directory::open(path.parent_path(), {}).replace_file(path.filename(), format_daemonrc(settings));
}

bool SettingsStore::has_pending_changes() const {
  return access(pending_.c_str(), F_OK) == 0;
}

void SettingsStore::adopt_pending_changes() const {
  if (has_pending_changes() && std::rename(pending_.c_str(), current_.c_str()) != 0 &&
      errno != ENOENT) {
    fail_errno("replace", current_.string());
  }
}

}  // namespace op
