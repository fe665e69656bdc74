#pragma once

#include <optional>
#include <string>

#include "libpp/output/html/page_comparison.h"
#include "libpp/output/html/page_header.h"
#include "libpp/output/html/page_tables.h"

namespace op {

// The Profile of script/model/profile.js, as gzipped JSON.
std::string compress_page_data(const Report& report,
                               const std::optional<PageComparison>& comparison,
                               const PageHeader& header, PageTables& tables,
                               const PageListings& listings, const PageSources& sources);

}  // namespace op
