#pragma once

#include <vector>

#include "libpp/report/amounts.h"

namespace op {

struct SummaryReport {
  struct Part {
    ImageId image = 0;
    Amounts amounts;
  };
  struct Application {
    ImageId image = 0;
    Amounts amounts;
    std::vector<Part> parts;  // empty if all its samples are in itself
  };

  std::vector<Application> applications;  // like their parts, by descending first class
  Amounts totals;
};

SummaryReport build_summary(const Selection& selection, double threshold, bool reverse);

}  // namespace op
