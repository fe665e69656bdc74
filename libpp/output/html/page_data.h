#pragma once

#include <string>

#include "libpp/output/html/page_header.h"
#include "libpp/output/html/page_tables.h"

namespace op {

// The Profile of script/profile.js, as gzipped JSON.
std::string compress_page_data(const Report& report, const PageHeader& header, PageTables& tables,
                               const PageListings& listings, const PageSources& sources);

}  // namespace op
