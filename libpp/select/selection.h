#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libop/base/error.h"
#include "libop/base/files/files.h"
#include "libop/session/profile.h"
#include "libop/session/reading/session_reader.h"
#include "libpp/select/specification.h"

namespace op {

struct Selection;

struct SelectOptions {
  std::string session_dir;  // empty: ./oprofile_data if it exists, else /var/lib/oprofile
  // The words after --merge and --separate, which only the session's dimensions can explain.
  std::vector<std::string> merge;
  std::vector<std::string> separate;  // beyond what the session was recorded with
  std::vector<std::string> by;  // for rows; the session's own separation then makes no columns
  bool exclude_dependent = false;
  // For views of whole stacks: callers are read, and naming an application also selects what it
  // ran in libraries and the kernel, although the session charges those to themselves.
  bool whole_stacks = false;
  bool interpreter_frames = false;  // keeps an interpreter's own frames among its scripts'
  // Keeps each count's time and context, even if nothing selects or separates by them.
  bool every_dimension = false;
  // If not 0, it keeps them only as finely as about this many counts allow.
  size_t most_counts = 0;
  bool without_time = false;   // it keeps only the context
  bool every_reading = false;  // of a level; otherwise only the highest is kept
  bool no_command_lines = false;
  // Asks for more than the rest of these options do. May be null.
  void (*widen_plan)(const Selection& selection, ReadPlan& plan) = nullptr;
  bool allow_empty = false;  // otherwise a selection without samples is an Error
  // For samples that are kept elsewhere: makes a session of what a specification and these options
  // need, and gives the specification that reads it. Any thread may call it.
  std::function<Specification(const Specification&, const SelectOptions&)> fetch;
};

// What the counts in one group of columns have in common.
struct ClassKey {
  MetricId metric = 0;
  Context context;  // has values only for the dimensions that the report keeps apart
};
using ClassId = uint32_t;

// Which code is charged to the application that ran it, and not to its own image.
struct Charging {
  bool libraries = true;
  bool kernel = true;
  bool generated = true;  // JIT and anonymous code
};

// The samples that a specification asks for, out of one or more sessions.
struct Selection {
  Specification specification;
  Path session_dir;               // holds samples/
  std::vector<Path> directories;  // SESSION_DIR/samples/NAME of each session that was read
  Path archive;                   // where `archive:` keeps the binaries, if it was given
  // Metrics are distinct and in report order; some may have no samples. The runs are those of all
  // the sessions, and the separation is as recorded.
  SessionInfo info;
  // Only the counts and arcs are filtered, so the other tables may hold unused entries. Shares
  // always follow weight, which is 0 only for an idle probe or a block of no bytes.
  Profile profile;
  uint64_t session_samples = 0;       // before the specification chose among them
  std::vector<bool> period_varied;    // by metric: whether weight is out of proportion to samples
  Dimensions dimensions;              // built in and declared
  DimensionSet merged;                // by --merge
  DimensionSet apart;                 // the dimensions of contexts that tell classes apart
  Charging charging;                  // after --merge and --separate
  std::optional<Interval> time;       // what the buckets that `time:` selected really cover
  std::vector<std::string> warnings;  // damaged files
  Coarsening coarsening;              // to stay within SelectOptions::most_counts
  std::optional<Extent> extent;       // of the whole sessions, if only a part of them was read
  // With SelectOptions::widen_plan: each context's weight in the period, whatever else was chosen.
  std::vector<uint64_t> context_weights;

  std::vector<ClassKey> classes;     // those with samples, in column order
  std::vector<ClassId> class_table;  // by context, then metric

  ClassId class_of(MetricId metric, ContextId context) const {
    return class_table[size_t{context} * info.metrics.size() + metric];
  }
  ClassId class_of(const Count& count) const { return class_of(count.metric, count.context); }

  FrameId leaf_frame(const Count& count) const { return profile.stacks[count.stack].frame; }
  ImageId leaf_image(const Count& count) const { return profile.frames[leaf_frame(count)].image; }

  // Whom reports charge for code in `image` that `application` ran: one of those two.
  ImageId charged_application(ImageId application, ImageId image) const;
  ImageId charged_application(const Count& count) const {
    return charged_application(profile.contexts[count.context].application, leaf_image(count));
  }
};

// Reads the sessions, ours or OProfile's. `notify` hears which directory was chosen, if none was
// given, and of damaged files. Throws Error if nothing matches, saying what the session holds.
Selection select_samples(const Specification& asked, const SelectOptions& options,
                         const Notify& notify);

}  // namespace op
