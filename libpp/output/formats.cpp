#include "libpp/output/formats.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/output/data/csv.h"
#include "libpp/output/data/json.h"
#include "libpp/output/data/lcov.h"
#include "libpp/output/heap/massif.h"
#include "libpp/output/html/page.h"
#include "libpp/output/pictures/dot.h"
#include "libpp/output/pictures/flamegraph.h"
#include "libpp/output/text/text_report.h"
#include "libpp/output/viewers/callgrind.h"
#include "libpp/output/viewers/folded.h"
#include "libpp/output/viewers/pprof.h"
#include "libpp/output/xml/xml_report.h"

namespace op {

std::span<const Format> formats() {
  // clang-format off
  static const std::vector<Format> table = {
      text_format(),
      xml_format(),
      folded_format(),
      html_format(),
      flamegraph_format(),
      pprof_format(),
      callgrind_format(),
      massif_format(),
      dot_format(),
      json_format(),
      csv_format(),
      lcov_format(),
  };
  // clang-format on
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

const FormatView& choose_view(const Format& format, const ReportRequest& request, bool compares,
                              const Notify& notify) {
  const Flags given = flags_given(request) | (compares ? flag::kComparison : 0);
  const FormatView& view =
      *std::find_if(format.views.begin(), format.views.end() - 1,
                    [&](const FormatView& each) { return (each.chosen_by & given) != 0; });
  const Flags ignored = given & ~(view.chosen_by | view.takes);

  refuse_if(request.call_graph && request.details, "--callgraph is incompatible with --details");
  refuse_if((ignored & flag::kStats) != 0, "--stats describes one profile, and only as text");
  refuse_if((ignored & flag::kLocks) != 0,
            "--locks is a text report of one profile; for other views, select wait:lock");
  if (format.check != nullptr) format.check(request, given);
  refuse_if((ignored & flag::kComparison) != 0,
            fmt::format("differential profiles are incompatible with --format={}", format.name));

  if (const std::vector<std::string> names = flag_names(request, ignored); !names.empty()) {
    notify(fmt::format("warning: {} {} no effect on this {} report.", absl::StrJoin(names, ", "),
                       names.size() == 1 ? "has" : "have", format.name));
  }
  return view;
}

}  // namespace op
