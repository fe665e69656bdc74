#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libpp/compare/noise.h"
#include "libpp/report/resolved_profile.h"

namespace op {

// What costs are divided by.
struct Per {
  enum class Kind { run, second, work };

  Kind kind = Kind::run;
  double work_before = 1;  // the user's units of work in each run
  double work_after = 1;
};

// "run", "second", "N" or "N,M". Throws Error.
Per parse_per(std::string_view text);

// The runs that one side of a comparison is about.
struct Runs {
  std::vector<RunInfo> described;  // none in OProfile's sessions
  // What each run's cost is divided by. Runs that the session cannot tell apart are one here.
  std::vector<double> divisors;
  std::vector<uint32_t> of_class;  // an index into `divisors`

  double sum_of_divisors() const;
};

// Whether it was recorded from a running process or the whole system, so that its length is chance.
bool watches_a_service(const Selection& selection);

// `selection` has one metric, and its runs apart. Throws if seconds are wanted and not known.
Runs find_runs(const Selection& selection, Per::Kind per, double work);

// One side of a comparison. Its profile has counts of one metric only, and keeps runs apart.
struct Side {
  std::string label;  // as the user named it
  ResolvedProfile profile;
  Runs runs;

  const Metric& metric() const;
  Precision precision() const;
  // Multiplies a weight of the profile into a cost for each run, second or unit of work.
  double scale() const { return 1 / runs.sum_of_divisors(); }
};

}  // namespace op
