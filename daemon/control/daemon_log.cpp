#include "daemon/control/daemon_log.h"

#include <sys/stat.h>

#include <array>
#include <ctime>

#include "libop/base/error.h"

namespace op {
namespace {

constexpr char kDaemonLogName[] = "oprofiled.log";
constexpr off_t kMaxLogBytes = 1 << 20;
constexpr size_t kMaxLogBacklogBytes = 16 << 10;

struct stat status_in(const Directory& directory, const char* name) {
  struct stat status {};
  fstatat(directory.fd(), name, &status, AT_SYMLINK_NOFOLLOW);
  return status;
}

std::string local_time_now() {
  const time_t now = time(nullptr);
  tm parts{};
  std::array<char, 32> text{};
  strftime(text.data(), text.size(), "%F %T", localtime_r(&now, &parts));
  return text.data();
}

}  // namespace

DaemonLog::DaemonLog(LiveSession& session) : session_(session) {
  // A log that is a link is refused now, not passed over in silence.
  const Directory& samples = session.directory().samples();
  if (samples.has(kDaemonLogName)) samples.open_for_writing(kDaemonLogName);
}

void DaemonLog::add(std::string_view line) {
  if (backlog_.size() < kMaxLogBacklogBytes) {
    backlog_ += fmt::format("{} {}\n", local_time_now(), line);
  }
  write_backlog();
}

void DaemonLog::write_backlog() {
  const SessionDirectory* directory = backlog_.empty() ? nullptr : session_.existing_directory();
  if (directory == nullptr) return;
  const off_t size = status_in(directory->samples(), kDaemonLogName).st_size;
  try {
    if (size > kMaxLogBytes) {
      directory->samples().rename(kDaemonLogName, std::string(kDaemonLogName) + ".old");
    }
    directory->append_log(kDaemonLogName, backlog_);
    backlog_.clear();
  } catch (const Error&) {
    const off_t written = status_in(directory->samples(), kDaemonLogName).st_size - size;
    if (written > 0) backlog_.erase(0, static_cast<size_t>(written));
  }
}

}  // namespace op
