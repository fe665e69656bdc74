#include "libpp/output/formats.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include "libop/base/text.h"
#include "libpp/output/callgrind.h"
#include "libpp/output/csv.h"
#include "libpp/output/dot.h"
#include "libpp/output/flamegraph.h"
#include "libpp/output/folded.h"
#include "libpp/output/html/page.h"
#include "libpp/output/json.h"
#include "libpp/output/pprof.h"
#include "libpp/output/text/text_report.h"
#include "libpp/output/xml/xml_report.h"

namespace op {

std::span<const Format> formats() {
  static const std::vector<Format> table = {
      {.name = "text", .endings = {".txt"}, .compares = true, .write = write_text},
      {.name = "xml", .endings = {".xml"}, .write = write_xml},
      {.name = "folded", .endings = {".folded"}, .needs = {.callers = true}, .write = write_folded},
      {.name = "html",
       .endings = {".html", ".htm"},
       .compares = true,
       .needs = {.callers = true, .detail = SymbolDetail::lines, .every_dimension = true},
       .write = write_html},
      {.name = "flamegraph",
       .endings = {".svg"},
       .needs = {.callers = true},
       .write = write_flamegraph},
      {.name = "pprof",
       .endings = {".pprof", ".pb.gz"},
       .binary = true,
       .needs = {.callers = true, .every_dimension = true},
       .write = write_pprof},
      {.name = "callgrind",
       .endings = {".callgrind"},
       .needs = {.callers = true, .detail = SymbolDetail::lines},
       .write = write_callgrind},
      {.name = "dot", .endings = {".dot", ".gv"}, .needs = {.callers = true}, .write = write_dot},
      {.name = "json", .endings = {".json"}, .compares = true, .write = write_json},
      {.name = "csv", .endings = {".csv"}, .compares = true, .write = write_csv},
  };
  return table;
}

const Format& choose_format(const ReportRequest& request) {
  std::vector<std::string> names;
  for (const Format& format : formats()) {
    if (absl::AsciiStrToLower(request.format) == format.name) return format;
    names.emplace_back(format.name);
  }
  if (!request.format.empty()) {
    fail("unknown format \"{}\"; there are {}", printable(request.format),
         absl::StrJoin(names, ", "));
  }
  const std::string file = absl::AsciiStrToLower(request.output_file);
  for (const Format& format : formats()) {
    for (const std::string_view ending : format.endings) {
      if (file.ends_with(ending)) return format;
    }
  }
  return formats().front();
}

}  // namespace op
