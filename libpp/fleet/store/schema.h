#pragma once

#include <span>
#include <string_view>

#include "libpp/fleet/store/rows.h"

// The tables, which doc/fleet.md explains. Each keeps one row for a key, so sending a row
// again changes nothing.
namespace op::fleet {

inline constexpr uint32_t kSchemaVersion = 1;

inline constexpr uint32_t kMinuteS = 60;
inline constexpr uint32_t kDayS = 86400;
// The lengths that a row of samples may cover. Each divides the next.
inline constexpr uint32_t kSpansS[] = {kMinuteS, 600, 3600, kDayS};

// Days count from the Unix epoch, in UTC. What samples refer to is kept with their week, so that
// it can expire with them.
constexpr uint32_t week_of(uint32_t day) {
  return day - day % 7;
}

// In place of a stack's ID.
inline constexpr uint64_t kNoCallers = 0;
inline constexpr uint64_t kUnknownCallers = 1;
// A deeper stack is a chain of rows, so that deep recursion shares them.
inline constexpr size_t kFramesPerStackRow = 64;

struct Table {
  std::string_view name;
  std::span<const ColumnType> columns;
  std::string_view key;
  std::string_view version;  // of the rows with one key, that with the highest counts
  std::string_view shard_key;
  std::string_view partition;  // a Date; empty if the table never expires
  uint32_t partition_days = 0;
  uint32_t rows_per_granule = 0;
};

extern const Table kAbout, kSessions, kContexts, kFrames, kStacks, kSamples;
inline constexpr const Table* kTables[] = {&kSamples,  &kStacks,   &kFrames,
                                           &kContexts, &kSessions, &kAbout};

}  // namespace op::fleet
