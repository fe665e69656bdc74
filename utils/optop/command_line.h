#pragma once

#include <optional>
#include <string>

#include "libop/base/program/options.h"
#include "libpp/live/live_tables.h"

namespace op {

struct TopRequest {
  Arguments command;
  bool records = true;  // otherwise it follows another recorder
  Arguments recorder_options;
  std::string session_dir;  // empty: a temporary one

  LiveSettings live;
  LiveQuery query;
  bool everything = false;
  uint64_t interval_ns = 2 * kSecondNs;
  bool batch = false;
  std::optional<uint64_t> iterations;
  size_t rows = 20;  // of a table in batch mode
};

// Nothing once --help or the like has been answered.
std::optional<TopRequest> parse_top_command(const Arguments& arguments);

}  // namespace op
