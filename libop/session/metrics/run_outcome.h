#pragma once

namespace op {

// An incident of the ledger. Such a run did not do its job, so its cost says nothing of that job.
inline constexpr char kFailedRuns[] = "runs whose command failed";

}  // namespace op
