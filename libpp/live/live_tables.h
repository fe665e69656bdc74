#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libpp/live/live_profile.h"

namespace op {

enum class LiveView { functions, binaries, processes, threads, callers, callees, lines };

// What a table is of.
struct LiveQuery {
  LiveView view = LiveView::functions;
  MetricId metric = 0;
  std::optional<uint32_t> thread;  // shares are then of this task
  std::optional<uint32_t> process;
  std::optional<uint32_t> binary;  // only its functions are listed
  uint32_t routine = 0;            // whose callers, callees or lines
  bool by_total = false;

  bool is_of_routine() const { return view >= LiveView::callers; }
  bool covers(const LiveNames& names, uint32_t task) const {
    return (!thread || task == *thread) && (!process || names.task(task).process == *process);
  }
};

// All its text is `printable`.
struct LiveTable {
  struct Row {
    uint64_t id = 0;  // its routine, binary or task; for a line, something that lasts
    Amount self;      // among callers and callees: the samples under that call
    Amount total;
    std::string detail;
    std::string name;
  };

  std::string self_title = "self";
  std::string detail_title;  // empty: no such column
  std::string name_title;
  bool has_totals = false;
  std::vector<Row> rows;
  Amount whole;
  Row subject;       // the routine that the table is of, if any
  std::string note;  // why something is missing
};

// Source files are read when first needed, and kept for as long as the same routine is looked at.
class SourceCache;

class LiveTables {
 public:
  explicit LiveTables(const LiveProfile& profile);
  ~LiveTables();

  // There are thousands of functions and few are looked at, so their rows have no text until
  // name_rows() has been given them.
  LiveTable build(const LiveQuery& query);
  void name_rows(const LiveQuery& query, std::span<LiveTable::Row> rows) const;
  Amount whole_of(const LiveQuery& query) const;
  std::string task_name(uint32_t task) const;  // `printable`

 private:
  const LiveProfile& profile_;
  std::unique_ptr<SourceCache> sources_;
};

}  // namespace op
