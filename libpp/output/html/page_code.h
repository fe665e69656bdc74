#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "libpp/disasm/disassembler.h"
#include "libpp/output/html/page_notice.h"
#include "libpp/output/report.h"

// The assembly and source that a page carries. Both are bounded, since a large program has
// millions of instructions.
namespace op {

inline constexpr uint64_t kPageCodeKiB = 256;

struct PageListing {
  std::vector<Instruction> instructions;  // by address
  std::vector<SourceLine> lines;          // of each
};
using PageListings = std::map<FunctionId, PageListing>;

// The functions with the most samples, for as long as they fit in kPageCodeKiB.
PageListings disassemble_for_page(const ResolvedProfile& profile);

struct PageSources {
  std::map<std::string_view, std::map<uint32_t, std::string>> files;  // text by line
  std::map<std::string_view, std::string_view> why_absent;  // for files that were not just missing
  std::vector<PageNotice> notices;
};

// Only the lines that are on a stack, and a few around each.
PageSources read_sources_for_page(const Report& report);

}  // namespace op
