#include "libop/session/legacy/legacy_session.h"

#include <algorithm>
#include <map>

#include "libop/base/checksum.h"
#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libop/session/legacy/cpu_types.h"
#include "libop/session/legacy/jit_object.h"
#include "libop/session/legacy/sample_file.h"
#include "libop/session/legacy/sample_name.h"
#include "libop/session/profile_builder.h"

namespace op::legacy {
namespace {

constexpr const char* kSampleTrees[] = {"{root}", "{kern}"};

struct NamedFile {
  SampleName name;
  SampleFile contents;
};

// Relative to `directory`, and sorted.
std::vector<std::string> list_sample_files(const Path& directory) {
  std::vector<std::string> paths;
  for (const char* tree : kSampleTrees) {
    std::error_code error;
    if (!std::filesystem::is_directory(directory / tree, error)) continue;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(directory / tree)) {
      if (entry.is_directory(error) || entry.path().extension() == ".jo") continue;
      paths.push_back(entry.path().lexically_relative(directory));
    }
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

// A session that was copied from another kind of machine has that machine's `abi` file.
SampleFile parse_in_any_layout(std::string_view bytes, const Path& directory) {
  try {
    return parse_sample_file(bytes);
  } catch (const Error&) {
    const std::optional<std::string> abi = try_read_file(directory / "../../abi");
    if (!abi) throw;
    return parse_sample_file(bytes, parse_abi(*abi));
  }
}

std::vector<NamedFile> read_sample_files(Session& session) {
  std::vector<NamedFile> files;
  for (const std::string& relative : list_sample_files(session.directory)) {
    const Path path = session.directory / relative;
    try {
      const std::optional<SampleName> name = parse_sample_name(relative);
      if (!name) fail("its name is not that of a sample file");
      files.push_back({*name, parse_in_any_layout(read_file(path), session.directory)});
    } catch (const Error& error) {
      session.warnings.push_back(
          fmt::format("skipping the damaged file {}: {}", printable(path.native()), error.what()));
    }
  }
  return files;
}

ImageKind kernel_image_kind(const std::string& path) {
  const bool bare_name = path.rfind('/') == 0 && path.find("vmlinux") == std::string::npos;
  return bare_name || path.ends_with(".ko") ? ImageKind::module : ImageKind::kernel;
}

class LegacyConverter {
 public:
  LegacyConverter(Session& session, const std::vector<NamedFile>& files) : session_(session) {
    // A file's header describes only its own image, not its application or callee.
    for (const NamedFile& file : files)
      described_.try_emplace(file.name.image.path, &file.contents);
  }

  void add(const NamedFile& file) {
    const SampleName& name = file.name;
    const SampleFile& contents = file.contents;
    const MetricId event = event_of(name);
    const ContextId context =
        builder_.context({.application = place_of(name.application, name, false, 0, nullptr).image,
                          .pid = name.pid,
                          .tid = name.tid,
                          .cpu = name.cpu});
    if (name.pid != kMerged) session_.info.separation.insert(dimension::kThread);
    if (name.cpu != kMerged) session_.info.separation.insert(dimension::kCpu);

    const Place place =
        place_of(name.image, name, contents.is_kernel, contents.anonymous_start, &contents);
    if (!name.callee) {
      for (const SampleFile::Entry& entry : contents.entries) {
        builder_.add(Count{.metric = event,
                           .stack = builder_.stack(kStackRoot, frame_of(place, entry.key, false)),
                           .context = context,
                           .samples = entry.samples,
                           .weight = entry.samples * std::max<uint64_t>(name.count, 1)});
      }
      return;
    }
    const Place callee = place_of(*name.callee, name, contents.callee_is_kernel,
                                  contents.callee_anonymous_start, nullptr);
    for (const SampleFile::Entry& entry : contents.entries) {
      builder_.add(Arc{event, context, frame_of(place, entry.key >> 32, true),
                       frame_of(callee, entry.key & 0xffffffff, false), entry.samples});
    }
  }

  Profile finish() && { return std::move(builder_).finish(); }

 private:
  // What a key counts from.
  struct Place {
    ImageId image = 0;
    uint64_t start = 0;
  };

  FrameId frame_of(Place place, uint64_t key, bool is_caller) {
    return builder_.frame({place.image, FileOffset(place.start + key), is_caller && key != 0});
  }

  Place place_of(const ImageName& image, const SampleName& name, bool is_kernel,
                 uint64_t anonymous_start, const SampleFile* header) {
    if (image.is_anonymous()) {
      if (const auto jit =
              jit_image(session_.directory / name.dependents_folder / image.jit_file)) {
        return {*jit, anonymous_start};
      }
      return {builder_.image({.kind = ImageKind::anonymous,
                              .path = image.path,
                              .region = region_in_path(image.path)})};
    }
    if (header == nullptr && described_.contains(image.path)) header = described_.at(image.path);
    if (header != nullptr) is_kernel = header->is_kernel;
    return {builder_.image({.kind = is_kernel ? kernel_image_kind(image.path) : ImageKind::file,
                            .path = image.path,
                            .identity = {.mtime_s = header != nullptr ? header->mtime_s : 0}})};
  }

  std::optional<ImageId> jit_image(const Path& path) {
    const auto [entry, is_new] = jit_images_.try_emplace(path);
    const std::optional<std::string> bytes = is_new ? try_read_file(path) : std::nullopt;
    if (!bytes) return entry->second;
    const Image image{.kind = ImageKind::jit,
                      .path = path.filename(),
                      .identity = {.size = bytes->size(), .content_hash = checksum(*bytes)},
                      .symbols = parse_jit_object(*bytes)};
    if (!image.symbols.empty()) entry->second = builder_.image(image);
    return entry->second;
  }

  MetricId event_of(const SampleName& name) {
    const Metric event{
        .name = name.event,
        .description = "as recorded by OProfile",
        .count = name.count,
        .unit_mask = name.unit_mask,
        .unit_mask_description = name.unit_mask == 0 ? "No unit mask" : "multiple flags"};
    std::vector<Metric>& events = session_.info.metrics;
    const MetricId id = std::find(events.begin(), events.end(), event) - events.begin();
    if (id == events.size()) events.push_back(event);
    return id;
  }

  Session& session_;
  ProfileBuilder builder_;
  std::map<std::string, const SampleFile*> described_;
  std::map<Path, std::optional<ImageId>> jit_images_;
};

Ledger read_statistics(const Path& stats, uint64_t attributed) {
  Ledger ledger{.attributed = attributed};
  std::error_code error;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(stats, error)) {
    const std::string name = entry.path().filename();
    if (entry.path().parent_path().filename() == "throttled") {
      ++ledger.incidents[incident::kThrottled];
      continue;
    }
    const std::string text = try_read_file(entry.path(), 64).value_or("");
    const uint64_t number = parse_number(trim(text)).value_or(0);
    if (number == 0 || name.find("lost") == std::string::npos) continue;
    // What is lost of a backtrace is a frame, not a sample.
    (name.find("bt_") != std::string::npos ? ledger.incidents : ledger.lost)[name] += number;
  }
  ledger.received = attributed + ledger.total_lost();
  return ledger;
}

}  // namespace
}  // namespace op::legacy

namespace op {

bool is_legacy_session(const Path& directory) {
  std::error_code error;
  return std::any_of(
      std::begin(legacy::kSampleTrees), std::end(legacy::kSampleTrees),
      [&](const char* tree) { return std::filesystem::is_directory(directory / tree, error); });
}

Session read_legacy_session(const Path& directory) {
  Session session{.directory = directory, .info = {.legacy = true}};
  const std::vector<legacy::NamedFile> files = legacy::read_sample_files(session);
  legacy::LegacyConverter converter(session, files);
  for (const legacy::NamedFile& file : files) converter.add(file);
  session.profile = std::move(converter).finish();
  if (!files.empty()) {
    const legacy::SampleFile& first = files.front().contents;
    session.info.format_version = first.version;
    session.info.machine = legacy::describe_cpu_type(first.version, first.cpu_type);
    session.info.machine.cpu_mhz = first.cpu_mhz;
  }
  session.info.runs.push_back(
      {.recorder = "OProfile",
       .finished = true,
       .ledger = legacy::read_statistics(directory / "stats", total_samples(session.profile))});
  return session;
}

}  // namespace op
