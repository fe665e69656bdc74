#pragma once

#include <span>

#include "libpp/output/format.h"

namespace op {

std::span<const Format> formats();

// By --format, else by the output file's name, else text. Throws for an unknown name.
const Format& choose_format(const ReportRequest& request);

// The view that the flags ask for. Throws for flags that do not go together, and tells `notify` of
// those that the view cannot honour.
const FormatView& choose_view(const Format& format, const ReportRequest& request, bool compares,
                              const Notify& notify);

}  // namespace op
