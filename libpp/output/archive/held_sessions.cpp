#include "libpp/output/archive/held_sessions.h"

#include <absl/strings/str_replace.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "libop/base/file_time.h"
#include "libop/base/text.h"
#include "libpp/select/sessions/session_finder.h"

namespace op {
namespace {

bool was_modified_since(const Path& directory, uint64_t time_ns) {
  struct stat status {};
  return stat(directory.c_str(), &status) == 0 && modified_ns(status) >= time_ns &&
         modified_ns(status) <= wall_clock_ns();
}

}  // namespace

HeldSession::HeldSession(const Path& directory)
    : original_(directory), fd_(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (!fd_) fail_errno("read", printable(directory.native()));
  std::error_code error;
  name_ = std::filesystem::canonical(directory, error).filename();
  // A recorder may have renamed it since it was opened.
  if (error) fail("cannot read {}: {}", printable(directory.native()), error.message());
  path_ = fmt::format("/proc/self/fd/{}/", fd_.get());
  if (!std::filesystem::is_directory(path_, error))
    path_ = std::filesystem::absolute(directory) / "";
}

// It is renamed to ".deleted" before its files go.
bool HeldSession::was_deleted() const {
  std::error_code error;
  const Path now = std::filesystem::canonical(path_, error);
  return error || now.filename() == ".deleted";
}

std::string HeldSession::as_given(const std::string& text) const {
  return absl::StrReplaceAll(text, {{path_.native(), (original_ / "").native()}});
}

void read_held_sessions(const Specification& specification, const Path& session_dir,
                        std::vector<HeldSession>& sessions, const std::function<void()>& read) {
  constexpr int kAttempts = 40;
  constexpr uint64_t kPauseNs = 25 * kMillisecondNs;
  const auto is_any_deleted = [&] {
    return std::ranges::any_of(sessions, &HeldSession::was_deleted);
  };
  for (int attempt = 1; attempt <= kAttempts; ++attempt) {
    const uint64_t start_ns = wall_clock_ns();
    try {
      sessions.clear();
      for (const Path& directory : find_sessions(specification, session_dir)) {
        sessions.emplace_back(directory);
      }
      read();
      if (!is_any_deleted()) return;
    } catch (const std::exception&) {
      const bool is_rotating = was_modified_since(session_dir / "samples", start_ns - 4 * kPauseNs);
      if (attempt == kAttempts || !(is_rotating || is_any_deleted())) throw;
      std::this_thread::sleep_for(std::chrono::nanoseconds(kPauseNs));
    }
  }
  fail("the session was replaced each time that it was read; try again when recording has ended");
}

}  // namespace op
