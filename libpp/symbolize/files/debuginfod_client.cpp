#include "libpp/symbolize/files/debuginfod_client.h"

#include <elfutils/debuginfod.h>

#include <cstdlib>

#include "libop/base/error.h"
#include "libop/base/handle.h"
#include "libop/base/program/progress.h"
#include "libop/base/program/shared_library.h"
#include "libop/base/text.h"

namespace op {
namespace {

const SharedLibrary& libdebuginfod() {
  static const SharedLibrary library(DEBUGINFOD_SONAME, "libdebuginfod1");
  return library;
}

// The library's callback carries no argument of ours, and runs on the thread that fetches.
thread_local Progress* download_progress = nullptr;

int show_download(debuginfod_client* /*client*/, long done, long total) {
  download_progress->update(static_cast<uint64_t>(std::max(done, 0L)),
                            static_cast<uint64_t>(std::max(total, 0L)));
  return 0;
}

}  // namespace

DebuginfodClient::DebuginfodClient() {
  const char* servers = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
  if (servers == nullptr || trim(servers).empty()) {
    fail("--debuginfod needs a server: set DEBUGINFOD_URLS to the address of your distribution's");
  }
  client_ = FUNCTION_IN(libdebuginfod(), debuginfod_begin)();
  if (client_ == nullptr) fail("cannot start the debuginfod client");
  FUNCTION_IN(libdebuginfod(), debuginfod_set_progressfn)(client_, show_download);
}

DebuginfodClient::~DebuginfodClient() {
  FUNCTION_IN(libdebuginfod(), debuginfod_end)(client_);
}

FoundFile DebuginfodClient::fetch(Want want, std::string_view build_id, std::string_view name) {
  if (build_id.empty()) return {};
  const std::lock_guard lock(mutex_);
  Progress progress(fmt::format("Fetching {}{}", want == Want::binary ? "" : "the debug file of ",
                                printable(name)));
  download_progress = &progress;
  const auto find = want == Want::binary ? FUNCTION_IN(libdebuginfod(), debuginfod_find_executable)
                                         : FUNCTION_IN(libdebuginfod(), debuginfod_find_debuginfo);
  char* cached = nullptr;
  UniqueFd fd(find(client_, reinterpret_cast<const unsigned char*>(build_id.data()),
                   static_cast<int>(build_id.size()), &cached));
  download_progress = nullptr;
  const Handle<char, std::free> path(cached);
  std::unique_ptr<ElfFile> file = ElfFile::open(std::move(fd));
  if (!file || !path || file->build_id() != build_id) return {};
  return {std::move(file), path.get()};
}

}  // namespace op
