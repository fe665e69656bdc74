#pragma once

#include <optional>
#include <vector>

#include "libpp/select/selection.h"

namespace op {

// From the start of the first run to the last sample.
Interval recorded_interval(const Selection& selection);
Interval recorded_interval(const SessionInfo& info, const Extent& extent);

bool selects_metric(const Specification& specification, const Metric& metric);

// Tells which rows of a whole session a specification asks for.
class SampleFilter {
 public:
  // `selection` must outlive it, and have its separation as recorded.
  SampleFilter(const Selection& selection, const Specification& specification,
               const SelectOptions& options);

  bool keeps(const Count& count) const;
  bool keeps(const Arc& arc) const;
  bool keeps_time(const Count& count) const;

  // A wait fills its time bucket evenly, however wide that is, so `time:` takes a share of it.
  void clip_waits(std::vector<Count>& counts) const;

  // The part of a count's time bucket that lies within the session.
  Interval bucket_of(const Count& count) const;

 private:
  // Empty if the specification has no such pattern.
  using ImageSet = std::vector<bool>;

  bool keeps_images(ContextId context, ImageId image) const;

  const Selection& selection_;
  SelectOptions options_;
  std::vector<bool> metrics_;
  std::vector<bool> contexts_;
  ImageSet any_images_;
  ImageSet applications_;
  ImageSet excluded_applications_;
  ImageSet libraries_;
  ImageSet excluded_libraries_;
  Interval session_;
  std::optional<Interval> time_;
  bool any_overlap_counts_ = false;
};

}  // namespace op
