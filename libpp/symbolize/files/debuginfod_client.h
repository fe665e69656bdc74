#pragma once

#include <mutex>
#include <string_view>

#include "libop/elf/debug_files.h"

struct debuginfod_client;

namespace op {

// Fetches files by build ID from the servers in DEBUGINFOD_URLS, one at a time, for any thread.
// libdebuginfod brings in curl and some thirty other libraries, so it is loaded only here.
class DebuginfodClient {
 public:
  enum class Want { binary, debug_file };

  // Throws if no server is named or the library is not installed.
  DebuginfodClient();
  DebuginfodClient(const DebuginfodClient&) = delete;
  DebuginfodClient& operator=(const DebuginfodClient&) = delete;
  ~DebuginfodClient();

  // Empty unless a server has a file with that build ID. `name` labels the progress line.
  FoundFile fetch(Want want, std::string_view build_id, std::string_view name);

 private:
  std::mutex mutex_;
  debuginfod_client* client_ = nullptr;
};

}  // namespace op
