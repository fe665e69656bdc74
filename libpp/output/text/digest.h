#pragma once

#include <string>

#include "libpp/output/output_stream.h"
#include "libpp/output/report.h"

namespace op {

inline constexpr size_t kLongestDigestName = 60;

struct DigestRequest {
  const Specification& specification;  // narrowed to the digest's own metrics
  const ReportRequest& report;
  const Notify& notify;
};

// What a bare opreport says of some metrics, in place of the table of binaries. It loads what it
// needs by itself.
struct Digest {
  bool (*covers)(const Metric& metric);
  void (*write)(const DigestRequest& request, OutputStream& out);
};

// Writes the digests of the selection's metrics, and takes the counts of those out of it. Options
// that are about the table's rows or columns, such as --separate, keep the table instead.
void write_digests(Selection& selection, const ReportRequest& request, OutputStream& out,
                   const Notify& notify);

// "./prog: 1.500 s elapsed in 3 runs"
std::string digest_heading(const Selection& selection, uint64_t elapsed_ns, size_t runs);

}  // namespace op
