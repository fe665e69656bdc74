#include "libop/session/writing/session_writer.h"

#include <sys/random.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/session/format/envelope.h"
#include "libop/session/processes.h"
#include "libop/session/profile_builder.h"
#include "libop/session/resolved_names.h"
#include "libop/session/store/compaction.h"
#include "libop/session/store/kept_images.h"

namespace op {
namespace {

using Mode = WriterSettings::Mode;

// A new session is made here and renamed, so that `current` always has a manifest.
constexpr char kStagingName[] = ".staging";
// With a run's number, the level of the files that hold its restated counts. Compaction leaves
// such levels alone.
constexpr uint32_t kRestatedLevel = 1 << 16;
// Any user can have the daemon copy binaries, by running and deleting them.
constexpr uint64_t kDefaultImageAllowanceBytes = uint64_t{2} << 30;
constexpr uint64_t kOwnBuildAllowanceBytes = 256 << 20;

bool continues_current(const SessionDirectory& directory, Mode mode) {
  if (mode != Mode::append || !directory.has_session(kCurrentSession)) return false;
  const Directory current = directory.samples().subdirectory(kCurrentSession);
  if (current.has(kManifestName)) return true;
  const std::vector<std::string> names = current.list();
  if (!names.empty() && names != std::vector<std::string>{"stats"}) {
    fail(
        "cannot add to {}: OProfile recorded it, or its manifest is missing. Keep it under "
        "another name (opcontrol --save=NAME, or operf without --append) and try again",
        current.path().native());
  }
  directory.reset();
  return false;
}

Directory open_session(const SessionDirectory& directory, bool continues) {
  directory.samples().remove(kStagingName);
  return directory.samples().subdirectory(continues ? kCurrentSession : kStagingName);
}

void require_writable(const SessionDirectory& directory, const char* session) {
  const Directory& samples = directory.samples();
  if (faccessat(samples.fd(), session, W_OK, AT_EACCESS) != 0 && errno == EACCES) {
    fail_errno("write in", samples.path_of(session));
  }
}

Manifest load_manifest(const Directory& session) {
  const UniqueFd fd = open_regular(kManifestName, session.fd(), O_NOFOLLOW);
  const auto sealed = fd ? read_all(fd.get(), kMaxPayloadBytes) : std::nullopt;
  if (!sealed) fail_errno("read", session.path_of(kManifestName));
  return open_manifest(*sealed, session.path_of(kManifestName));
}

Manifest new_manifest() {
  Manifest manifest;
  if (getrandom(&manifest.session_id, sizeof manifest.session_id, GRND_NONBLOCK) < 0) {
    manifest.session_id = wall_clock_ns();
  }
  return manifest;
}

// Adds the run, and gives the session's number for each of its metrics.
std::vector<MetricId> add_recording(SessionInfo& info, RecordingInfo recording) {
  const auto earlier = std::ssize(info.metrics);
  std::vector<MetricId> ids;
  for (const Metric& metric : recording.metrics) {
    const auto known =
        std::find_if(info.metrics.begin(), info.metrics.begin() + earlier,
                     [&](const Metric& other) { return metric.identity() == other.identity(); }) -
        info.metrics.begin();
    ids.push_back(static_cast<MetricId>(known < earlier ? known : std::ssize(info.metrics)));
    if (known == earlier) info.metrics.push_back(metric);
  }
  // Compaction must go on sparing what an earlier run asked to keep apart.
  for (const Dimension& each : info.dimensions()) {
    if (each.in_context() && info.separation.contains(each.tag)) {
      recording.separation.insert(each.tag);
    }
  }
  for (const Dimension& each : recording.declared) {
    if (!is_free_tag(each.tag)) fail("\"{}\" cannot name a dimension", printable(each.tag));
  }
  info.declare(recording.declared);
  info.separation = recording.separation;
  info.machine = std::move(recording.machine);
  if (recording.run.start_ns == 0) recording.run.start_ns = wall_clock_ns();
  recording.run.end_ns = std::max(recording.run.end_ns, recording.run.start_ns);
  info.runs.push_back(std::move(recording.run));
  return ids;
}

}  // namespace

class SessionWriter::State {
 public:
  State(const SessionDirectory& session_directory, WriterSettings writer_settings)
      : directory(session_directory),
        settings(std::move(writer_settings)),
        staged(!continues_current(directory, settings.mode)),
        session(open_session(directory, !staged)),
        manifest(staged ? new_manifest() : load_manifest(session)) {}

  ~State() {
    try {
      if (staged) directory.samples().remove(kStagingName);
    } catch (const Error&) {
      // The next writer removes it.
    }
  }

  void publish() {
    if (!staged) return;
    directory.rotate();
    directory.samples().rename(kStagingName, kCurrentSession);
    staged = false;
    session = directory.samples().subdirectory(kCurrentSession);
  }

  // The processes of a command stay apart after they end, so that a long build still shows each
  // compiler. The limit on command lines bounds their number.
  std::function<bool(int32_t)> processes_to_keep_apart() const {
    if (!settings.is_running || manifest.info.separation.contains(dimension::kThread))
      return nullptr;
    return [this](int32_t pid) {
      const auto names_it = [&](const RunInfo& run) {
        return run.command_lines.contains(pid) && !is_service_run(run);
      };
      return std::ranges::any_of(manifest.info.runs, names_it) || settings.is_running(pid);
    };
  }

  // A failure here loses nothing, and the next flush tries again.
  void tidy_up() {
    try {
      if (settings.compact && needs_compaction(manifest)) {
        Transaction transaction(session, manifest);
        compact(transaction, processes_to_keep_apart());
        transaction.commit();
      }
      if (settings.max_bytes != 0 && stored_bytes(manifest) > settings.max_bytes) {
        Transaction transaction(session, manifest);
        // With room to spare, so that not every flush copies files.
        expire(transaction, settings.max_bytes - settings.max_bytes / 8);
        transaction.commit();
      }
    } catch (const Error&) {
    }
  }

  const SessionDirectory& directory;
  const WriterSettings settings;
  bool staged;
  Directory session;
  Manifest manifest;
  std::vector<MetricId> metric_ids;
};

SessionWriter::SessionWriter(const SessionDirectory& directory, RecordingInfo recording,
                             WriterSettings settings)
    : state_(std::make_unique<State>(directory, std::move(settings))) {
  sweep_session(state_->session, state_->manifest);
  state_->metric_ids = add_recording(state_->manifest.info, std::move(recording));
  if (state_->settings.mode == Mode::staged) return;
  if (state_->staged) {
    if (directory.has_session(kCurrentSession)) require_writable(directory, kPreviousSession);
    Transaction(state_->session, state_->manifest).commit();
  } else {
    require_writable(directory, kCurrentSession);
  }
  if (!state_->settings.wait_for_begin) begin();
}

void SessionWriter::begin() {
  if (!state_->staged) Transaction(state_->session, state_->manifest).commit();
  state_->publish();
}

SessionWriter::~SessionWriter() = default;

void SessionWriter::flush(const Profile& batch, const Ledger& ledger) {
  const std::vector<Metric>& metrics = state_->manifest.info.metrics;
  const auto run_number = static_cast<int32_t>(state_->manifest.info.runs.size());
  // Each application has two lists: the counts that add to its files, then those that are restated.
  const auto list_of = [&](const Count& count) {
    return 2 * size_t{batch.contexts[count.context].application} +
           (metrics[state_->metric_ids.at(count.metric)].restated ? 1 : 0);
  };
  std::vector<size_t> rows(2 * batch.images.size());
  for (const Count& count : batch.counts) ++rows[list_of(count)];
  std::vector<std::vector<Count>> lists(rows.size());
  for (size_t list = 0; list < rows.size(); ++list) lists[list].reserve(rows[list]);
  uint64_t end_ns = 0;
  for (const Count& count : batch.counts) {
    lists[list_of(count)].emplace_back(count).metric = state_->metric_ids[count.metric];
    end_ns = std::max(end_ns, count.begin_ns + count.span_ns);
  }
  {
    Transaction transaction(state_->session, state_->manifest);
    const uint32_t restated_level = kRestatedLevel + static_cast<uint32_t>(run_number);
    transaction.drop_files_of_level(restated_level);
    ChunkEncoder encoder(batch, run_number);
    for (size_t list = 0; list < rows.size(); ++list) {
      if (rows[list] == 0) continue;
      const Image& application = batch.images[list / 2];
      const auto file = transaction.file_for(
          image_key(application), list % 2 == 0 ? 0 : restated_level, base_name(application.path));
      transaction.begin_group(file);
      transaction.append(file, batch, encoder, std::exchange(lists[list], {}));
    }
    RunInfo& run = transaction.manifest().info.runs.back();
    run.ledger += ledger;
    // A staged session is an import, whose samples were taken at another time.
    const bool live = state_->settings.mode != Mode::staged;
    run.end_ns = std::max(run.end_ns, live ? wall_clock_ns() : end_ns);
    transaction.commit();
  }
  state_->tidy_up();
}

void SessionWriter::keep_image(const Image& image, const ImageCopy& copy) {
  const uint64_t limit = state_->settings.max_bytes;
  store_image_copy(state_->session, image, copy, limit != 0 ? limit : kDefaultImageAllowanceBytes);
}

// Such copies must never take the last of the disk from the samples.
uint64_t SessionWriter::room_for_own_builds() const {
  struct statvfs disk {};
  if (fstatvfs(state_->session.fd(), &disk) != 0) return 0;
  const uint64_t used = std::min(kOwnBuildAllowanceBytes, kept_image_bytes(state_->session));
  return std::min(kOwnBuildAllowanceBytes - used, uint64_t{disk.f_bavail} * disk.f_frsize / 4);
}

void SessionWriter::rewrite(const Image& application, const std::function<void(Profile&)>& edit) {
  const uint64_t key = image_key(application);
  Transaction transaction(state_->session, state_->manifest);
  std::vector<SampleFile>& files = transaction.manifest().files;
  for (Transaction::FileIndex index = 0; index < files.size(); ++index) {
    if (files[index].application != key) continue;
    const SampleFile old = transaction.start_afresh(index);
    uint64_t offset = 0;
    for (const ChunkGroup& group : old.groups) {
      transaction.begin_group(index);
      const bool sound = transaction.read(old.name, offset, {&group, 1}, [&](Profile& chunk) {
        edit(chunk);
        combine_counts(chunk.counts);
        transaction.append(index, chunk);
      });
      if (!sound) fail("sample file {} is damaged", state_->session.path_of(old.name));
      offset += group.bytes;
    }
  }
  transaction.commit();
}

void SessionWriter::keep_names(const Image& image, const ResolvedNames& names) {
  const std::string payload = encode_resolved_names(names);
  if (payload.size() > kMaxPayloadBytes) {
    fail("the names of {} take more than {} MiB; select less", printable(image.path),
         kMaxPayloadBytes >> 20);
  }
  const Directory folder = state_->session.subdirectory(kResolvedNamesFolder);
  const std::string name = resolved_names_file(image);
  write_all(folder.open_for_writing(name).get(), seal(payload, 0), folder.path_of(name));
}

std::vector<RunInfo>& SessionWriter::runs() {
  return state_->manifest.info.runs;
}

RunInfo& SessionWriter::run() {
  return state_->manifest.info.runs.back();
}

MachineInfo& SessionWriter::machine() {
  return state_->manifest.info.machine;
}

Metric& SessionWriter::metric(MetricId metric) {
  return state_->manifest.info.metrics[state_->metric_ids.at(metric)];
}

void SessionWriter::finish() {
  run().finished = true;
  Transaction(state_->session, state_->manifest).commit();
  state_->publish();
}

}  // namespace op
