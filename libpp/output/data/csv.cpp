#include "libpp/output/data/csv.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "libop/base/text.h"
#include "libpp/output/data/data_rows.h"

namespace op {
namespace {

struct CsvField {
  std::string operator()(std::monostate /*unknown*/) const { return ""; }
  std::string operator()(uint64_t number) const { return std::to_string(number); }
  std::string operator()(int64_t number) const { return std::to_string(number); }
  std::string operator()(double number) const { return fmt::format("{:.4f}", number); }
  std::string operator()(const std::string& text) const { return csv_text(text); }
};

class CsvRows final : public RowSink {
 public:
  CsvRows(OutputStream& out, bool has_titles) : out_(out), has_titles_(has_titles) {}

  void begin(std::string_view /*kind*/, const std::vector<std::string>& columns) override {
    if (has_titles_) row({columns.begin(), columns.end()});
  }
  void row(const std::vector<DataValue>& values) override {
    for (const DataValue& value : values) {
      out_.write(std::visit(CsvField(), value));
      out_.write(&value == &values.back() ? "\n" : ",");
    }
  }

 private:
  OutputStream& out_;
  bool has_titles_;
};

void write_csv(const Report& report, OutputStream& out) {
  CsvRows rows(out, !report.request.no_header);
  write_data_rows(report, rows);
}

}  // namespace

std::string csv_text(std::string text) {
  // A spreadsheet would run it as a formula, quoted or not. An apostrophe of its own is doubled,
  // so that a script can undo this.
  if (trim(text).find_first_of("=+-@'") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  return '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

Format csv_format() {
  return format_of_rows("csv", ".csv", flag::kNoHeader, write_csv);
}

}  // namespace op
