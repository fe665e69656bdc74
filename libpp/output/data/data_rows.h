#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "libpp/output/format.h"

namespace op {

// Text is `printable`; monostate is a value that is unknown or was not asked for.
using DataValue = std::variant<std::monostate, std::string, uint64_t, int64_t, double>;

DataValue data_value_of(const DimensionValue& value);

// To the four decimals that rows have.
double rounded_percent(double percent);

// Adds a column that a session names, with underscores after it if that name is taken.
void add_named_column(std::string_view name, std::vector<std::string>& columns);

// Receives a report as scripts read it, with one row for each item and class. Scripts rely on the
// columns that doc/formats.md lists, so new ones only ever go at the end.
class RowSink {
 public:
  virtual ~RowSink() = default;
  // `kind` is "summary", "symbols", "details", "calls", "groups" or "difference".
  virtual void begin(std::string_view kind, const std::vector<std::string>& columns) = 0;
  virtual void row(const std::vector<DataValue>& values) = 0;
};

void write_data_rows(const Report& report, RowSink& sink);

// A format that shows these rows through `write`. `takes` are the flags that it adds.
Format format_of_rows(std::string_view name, std::string_view ending, Flags takes,
                      decltype(FormatView::write) write);

}  // namespace op
