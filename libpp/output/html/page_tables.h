#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "libop/session/stack_index.h"
#include "libpp/compare/diff.h"
#include "libpp/output/html/page_code.h"
#include "libpp/output/html/page_folding.h"
#include "libpp/output/report.h"

namespace op {

inline constexpr int32_t kNoRow = -1;

// Gives each distinct row a number, in the order of first use.
template <typename Row>
class InternedRows {
 public:
  int32_t operator()(const Row& row) {
    const auto [entry, is_new] = numbers_.try_emplace(row, rows_.size());
    if (is_new) rows_.push_back(row);
    return entry->second;
  }
  const std::vector<Row>& rows() const { return rows_; }

 private:
  absl::flat_hash_map<Row, int32_t> numbers_;
  std::vector<Row> rows_;
};

struct PageCount {
  int32_t side = 0;
  int32_t event = 0;
  int32_t context = 0;
  int32_t stack = 0;
  int32_t charged = 0;  // `stack`, or the caller that lists of functions charge
  int32_t period = 0;
  uint64_t samples = 0;
  uint64_t weight = 0;
};

// The samples as the page needs them; script/model/profile.js says what each column means. Text is
// not yet `printable`.
struct PageTables {
  InternedRows<std::tuple<std::string, bool>> binaries;  // path, is kernel
  InternedRows<std::string_view> files;
  std::vector<std::tuple<std::string, int32_t>> functions;  // name, binary
  std::vector<std::string> short_names;         // of the first functions; the rest have no other
  std::vector<int32_t> row_of_function;         // by the FunctionId of `report.profile`
  InternedRows<std::array<int32_t, 4>> places;  // function, file, line, instruction
  std::vector<Stack> stacks;                    // their frames are places
  StackIndex stack_index;
  InternedRows<std::array<uint64_t, 2>> periods;  // begin, end
  std::vector<PageCount> counts;
  // event, context, caller, callee, weight
  std::vector<std::tuple<int32_t, int32_t, int32_t, int32_t, uint64_t>> arcs;

  int32_t file(SourceLine line) { return line.known() ? files(line.file) : kNoRow; }
  int32_t stack(int32_t parent, int32_t place) {
    static_assert(static_cast<StackId>(kNoRow) == kStackRoot);
    return static_cast<int32_t>(stack_index.find_or_add(
        stacks, {static_cast<StackId>(parent), static_cast<FrameId>(place)}));
  }
};

bool page_has_stacks(const Report& report);

// The first rows of `functions` are those of `report.profile`, under their own FunctionIds, or
// else the pairs of `diff`.
PageTables build_page_tables(const Report& report, const Diff* diff, const PageListings& listings,
                             const PageFolding& folding,
                             const std::optional<PageFolding>& baseline_folding);

}  // namespace op
