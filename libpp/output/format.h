#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libpp/output/flags.h"
#include "libpp/output/output_stream.h"
#include "libpp/output/report.h"

namespace op {

// One view as one format shows it.
struct FormatView {
  View view = View::summary;
  Flags chosen_by = 0;  // any of them; none in a format's last view, which is its default
  Flags takes = 0;      // besides those. Any other flag gets a notice
  void (*write)(const Report& report, OutputStream& out) = nullptr;
  // Instead, for a view that needs no names and so reads no binary. A view that has both uses
  // this one unless some option is about functions.
  void (*write_unnamed)(const Selection& selection, const ReportRequest& request,
                        OutputStream& out) = nullptr;
  // Instead, for a view that compares as opdiff does, and so loads both sides itself.
  void (*write_compared)(const Comparison& comparison, const ReportRequest& request,
                         OutputStream& out, const Notify& notify) = nullptr;
};

// One value of --format.
struct Format {
  std::string_view name;
  std::vector<std::string_view> endings;  // of an output file's name that chooses this format
  std::vector<FormatView> views;          // the first that the flags choose is shown
  // The least that it needs. --inline, and a view of calls such as -c, add to it.
  ResolveOptions needs;
  bool binary = false;         // never written to a terminal
  bool one_dimension = false;  // its classes are columns, so they may differ in only one way
  bool merges_rates = false;   // it is drawn one event at a time, whatever each run's rate
  bool every_metric = false;   // it also has those that other formats show only on request
  bool quiet = false;          // its readers take advice on stderr for a failure
  // Throws for flags that it refuses together. May be null.
  void (*check)(const ReportRequest& request, Flags given) = nullptr;
};

// For a format's `check`. Scripts may know these messages, so they come without a prefix, as
// OProfile's do.
inline void refuse_if(bool condition, const std::string& message) {
  if (condition) throw Error(message).verbatim();
}

}  // namespace op
