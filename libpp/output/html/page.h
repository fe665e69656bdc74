#pragma once

#include "libpp/compare/diff.h"
#include "libpp/output/format.h"

namespace op {

// One interactive page that holds its own data, style and script.
Format html_format();

// What a page may hold before its smallest calls are folded.
struct PageBudget {
  size_t bytes = 20'000'000;
  size_t stacks = 2'000'000;  // a browser takes seconds over more
};

// A report with a baseline needs the `diff` that holds its two profiles.
void write_page(const Report& report, const PageBudget& budget, OutputStream& out,
                const Diff* diff = nullptr);

}  // namespace op
