#pragma once

#include <map>
#include <optional>
#include <string>

#include "libpp/live/live_tables.h"
#include "libpp/report/annotate/source_files.h"

namespace op {

class SourceCache {
 public:
  // Nothing if it was not found.
  const std::optional<SourceFile>& file(const LiveProfile& profile, uint32_t routine,
                                        std::string_view path);

 private:
  std::pair<uint32_t, uint32_t> subject_;  // a generation and a routine
  std::map<std::string, std::optional<SourceFile>, std::less<>> files_;
};

// The sampled lines of the query's routine among their neighbours, with inlined library code on the
// line that called it. Without lines, its addresses.
void add_line_rows(const LiveProfile& profile, const LiveQuery& query, SourceCache& sources,
                   LiveTable& table);

}  // namespace op
