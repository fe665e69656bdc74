#include "libpp/live/live_save.h"

#include <absl/strings/str_replace.h>
#include <sys/stat.h>

#include "libop/session/image_traits.h"
#include "libop/session/reading/session_reader.h"
#include "libop/session/writing/image_copy.h"
#include "libop/session/writing/session_writer.h"
#include "libpp/select/time/time_range.h"

namespace op {
namespace {

Path unused_directory(const Path& parent, uint64_t now_ns) {
  const std::string stem =
      "optop-" + absl::StrReplaceAll(format_local_time(now_ns), {{"-", ""}, {":", ""}, {" ", "-"}});
  std::error_code ignored;
  Path path = parent / stem;
  for (int number = 2; exists(std::filesystem::symlink_status(path, ignored)); ++number) {
    path = parent / fmt::format("{}-{}", stem, number);
  }
  return path;
}

// Losses have no times, so it holds only what the counts themselves show.
Ledger ledger_of_counts(const Profile& profile) {
  Ledger ledger;
  for (const Count& count : profile.counts) {
    const Image& image = profile.images[profile.frames[profile.stacks[count.stack].frame].image];
    if (traits_of(image).is_attributed) {
      ledger.attributed += count.samples;
    } else if (image.kind == ImageKind::unknown) {
      ledger.lost[loss::kNoMapping] += count.samples;
    }
  }
  ledger.received = ledger.attributed + ledger.total_lost();
  return ledger;
}

void keep_copies_of_binaries(const Session& from, SessionWriter& writer) {
  for (const Image& image : from.profile.images) {
    for (const std::string suffix : {"", ".debug"}) {
      const UniqueFd file = open_regular(kept_image_path(from.directory, image).native() + suffix);
      if (!file) continue;
      ImageCopy copy = copy_of_file(file.get());
      copy.is_debug_file = !suffix.empty();
      writer.keep_image(image, copy);
    }
  }
}

}  // namespace

Path save_shown_samples(const LiveProfile& profile, const Path& parent, uint64_t now_ns) {
  const Interval period = profile.period();
  Session seen = read_session(profile.directory(), {.period = period});
  std::erase_if(seen.profile.counts, [&](const Count& count) { return !profile.shows(count); });
  if (seen.profile.counts.empty()) fail("there are no samples to save");

  RecordingInfo recording{.machine = seen.info.machine,
                          .metrics = seen.info.metrics,
                          .run = seen.info.runs.back(),
                          .declared = seen.info.declared};
  recording.run.ledger = {};
  recording.run.start_ns = recording.run.end_ns = period.begin_ns;

  Path path = unused_directory(parent, now_ns);
  const SessionDirectory directory(path, SessionDirectory::Policy::personal);
  // The session that is followed may have been closed to others.
  if (fchmod(directory.root().fd(), S_IRWXU) != 0) fail_errno("protect", path.native());
  SessionWriter writer(directory, recording, {.mode = WriterSettings::Mode::staged});
  keep_copies_of_binaries(seen, writer);
  writer.flush(seen.profile, ledger_of_counts(seen.profile));
  writer.finish();
  return path;
}

}  // namespace op
