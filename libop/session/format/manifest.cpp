#include "libop/session/format/manifest.h"

#include <session.pb.h>

#include <cmath>

#include "libop/base/checksum.h"
#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/session/format/bounded_message.h"
#include "libop/session/format/envelope.h"

namespace op {
namespace {

constexpr int kMostDeclared = 256;

using StoredCounters = google::protobuf::RepeatedPtrField<stored::Counter>;

void store(const Ledger::Counters& counters, StoredCounters* to) {
  for (const auto& [name, value] : counters) {
    stored::Counter* entry = to->Add();
    entry->set_name(name);
    entry->set_value(value);
  }
}

Ledger::Counters load(const StoredCounters& from) {
  Ledger::Counters counters;
  for (const stored::Counter& entry : from) counters[entry.name()] += entry.value();
  return counters;
}

void store(const MachineInfo& machine, stored::Machine* to) {
  to->set_cpu_type(machine.cpu_type);
  to->set_cpu_name(machine.cpu_name);
  to->set_cpu_model(machine.cpu_model);
  to->set_cpu_mhz(machine.cpu_mhz);
  to->set_cpu_count(machine.cpu_count);
  to->set_architecture(machine.architecture);
  to->set_kernel_release(machine.kernel_release);
  to->set_host_name(machine.host_name);
}

MachineInfo load(const stored::Machine& from) {
  return {.cpu_type = from.cpu_type(),
          .cpu_name = from.cpu_name(),
          .cpu_model = from.cpu_model(),
          .cpu_mhz = std::isfinite(from.cpu_mhz()) ? from.cpu_mhz() : 0,
          .cpu_count = from.cpu_count(),
          .architecture = from.architecture(),
          .kernel_release = from.kernel_release(),
          .host_name = from.host_name()};
}

DimensionSet load(const stored::Separation& from) {
  DimensionSet apart;
  if (from.library()) apart.insert(dimension::kLibrary);
  if (from.kernel()) apart.insert(dimension::kKernel);
  if (from.thread()) apart.insert(dimension::kThread);
  if (from.cpu()) apart.insert(dimension::kCpu);
  return apart;
}

void store(const Dimension& declared, stored::Dimension* to) {
  to->set_tag(declared.tag);
  to->set_title(declared.title);
  to->set_unit(declared.unit);
}

void store(const Metric& metric, stored::Metric* to) {
  to->set_name(metric.name);
  to->set_description(metric.description);
  to->set_count(metric.count);
  to->set_frequency_hz(metric.frequency_hz);
  to->set_unit_mask(metric.unit_mask);
  to->set_unit_mask_description(metric.unit_mask_description);
  to->set_kernel(metric.kernel);
  to->set_user(metric.user);
  to->set_unit(std::string(unit_name(metric.unit)));
  to->set_combining(static_cast<uint32_t>(metric.combining));
  to->set_exact(metric.exact);
  to->set_quantity(metric.quantity);
  to->set_restated(metric.restated);
}

Metric load(const stored::Metric& from) {
  const bool is_level = from.combining() == static_cast<uint32_t>(Combining::level);
  return {.name = from.name(),
          .description = from.description(),
          .count = from.count(),
          .frequency_hz = from.frequency_hz(),
          .unit_mask = from.unit_mask(),
          .unit_mask_description = from.unit_mask_description(),
          .kernel = from.kernel(),
          .user = from.user(),
          .unit = unit_named(from.unit()),
          .combining = is_level ? Combining::level : Combining::sum,
          .exact = from.exact(),
          .quantity = from.quantity(),
          .restated = from.restated()};
}

void store(const RunInfo& run, stored::Run* to) {
  to->set_recorder(run.recorder);
  to->set_recorder_version(run.recorder_version);
  for (const std::string& word : run.command) to->add_command(word);
  to->set_target(run.target);
  to->set_start_ns(run.start_ns);
  to->set_end_ns(run.end_ns);
  to->set_finished(run.finished);
  to->set_unwind(static_cast<uint32_t>(run.unwind));
  to->set_stack_copy_bytes(run.stack_copy_bytes);
  to->set_received(run.ledger.received);
  to->set_attributed(run.ledger.attributed);
  store(run.ledger.lost, to->mutable_lost());
  store(run.ledger.cut_stacks, to->mutable_cut_stacks());
  store(run.ledger.incidents, to->mutable_incidents());
  to->set_cpu_ns(run.ledger.cpu_ns);
  store(run.ledger.unsampled_ns, to->mutable_unsampled_ns());
  for (const auto& [pid, text] : run.command_lines) {
    stored::CommandLine* line = to->add_command_lines();
    line->set_pid(pid);
    line->set_text(text);
  }
}

RunInfo load(const stored::Run& from) {
  CommandLines command_lines;
  for (const auto& line : from.command_lines()) command_lines[line.pid()] = line.text();
  return {.recorder = from.recorder(),
          .recorder_version = from.recorder_version(),
          .command = {from.command().begin(), from.command().end()},
          .target = from.target(),
          .start_ns = from.start_ns(),
          .end_ns = from.end_ns(),
          .finished = from.finished(),
          .unwind = static_cast<UnwindMethod>(from.unwind()),
          .stack_copy_bytes = from.stack_copy_bytes(),
          .ledger = {from.received(), from.attributed(), load(from.lost()), load(from.cut_stacks()),
                     load(from.incidents()), from.cpu_ns(), load(from.unsampled_ns())},
          .command_lines = std::move(command_lines)};
}

void store(const ChunkSummary& chunk, const ChunkGroup& group, stored::ChunkSummary* to) {
  to->set_bytes(chunk.bytes);
  to->set_samples(chunk.samples);
  to->set_metrics(chunk.metrics);
  to->set_before_end_ns(group.end_ns - chunk.time.end_ns);
  to->set_length_ns(chunk.time.end_ns - chunk.time.begin_ns);
  to->set_bucket_ns(chunk.bucket_ns);
}

ChunkSummary load(const stored::ChunkSummary& from, const stored::Group& group) {
  const uint64_t end_ns = group.end_ns() - from.before_end_ns();
  return {.bytes = from.bytes(),
          .samples = from.samples(),
          .metrics = from.metrics(),
          .time = {end_ns - from.length_ns(), end_ns},
          .bucket_ns = from.bucket_ns()};
}

void store(const SampleFile& file, stored::SampleFile* to) {
  to->set_name(file.name);
  to->set_application(file.application);
  to->set_level(file.level);
  for (const ChunkGroup& group : file.groups) {
    stored::Group* entry = to->add_groups();
    entry->set_bytes(group.bytes);
    entry->set_end_ns(group.end_ns);
    entry->set_attributed(group.attributed);
    for (const ChunkSummary& chunk : group.chunks) store(chunk, group, entry->add_chunks());
  }
}

SampleFile load(const stored::SampleFile& from) {
  SampleFile file = {from.name(), from.application(), from.level(), {}};
  for (const stored::Group& group : from.groups()) {
    file.groups.push_back({group.bytes(), group.end_ns(), group.attributed()});
    for (const stored::ChunkSummary& chunk : group.chunks()) {
      file.groups.back().chunks.push_back(load(chunk, group));
    }
  }
  return file;
}

// A manifest must not be able to point outside its own directory.
bool is_sample_file_name(const std::string& name) {
  return name.ends_with(kSampleFileSuffix) && name.find('/') == std::string::npos &&
         printable(name) == name;
}

}  // namespace

uint64_t total_bytes(std::span<const ChunkGroup> groups) {
  uint64_t total = 0;
  for (const ChunkGroup& group : groups) total += group.bytes;
  return total;
}

uint64_t Manifest::end_ns() const {
  uint64_t latest_ns = 0;
  for (const SampleFile& file : files) {
    for (const ChunkGroup& group : file.groups) latest_ns = std::max(latest_ns, group.end_ns);
  }
  return latest_ns;
}

std::string encode_manifest(const Manifest& manifest) {
  stored::Manifest to;
  to.set_session_id(manifest.session_id);
  to.set_next_file_number(manifest.next_file_number);
  for (const SampleFile& file : manifest.files) store(file, to.add_files());
  store(manifest.info.machine, to.mutable_machine());
  for (const std::string& tag : manifest.info.separation) to.add_separated(tag);
  for (const Dimension& each : manifest.info.declared) store(each, to.add_dimensions());
  for (const Metric& metric : manifest.info.metrics) store(metric, to.add_metrics());
  for (const RunInfo& run : manifest.info.runs) store(run, to.add_runs());
  return to.SerializeAsString();
}

std::optional<Manifest> decode_manifest(std::string_view payload) {
  const BoundedMessage<stored::Manifest> parsed(payload);
  if (parsed.get() == nullptr) return std::nullopt;
  const stored::Manifest& from = *parsed.get();
  Manifest manifest = {from.session_id(), from.next_file_number(), {}, {}};
  for (const stored::SampleFile& file : from.files()) {
    if (!is_sample_file_name(file.name())) return std::nullopt;
    manifest.files.push_back(load(file));
  }
  manifest.info.machine = load(from.machine());
  manifest.info.separation = load(from.separation());
  manifest.info.separation.insert(from.separated().begin(), from.separated().end());
  if (from.dimensions_size() > kMostDeclared) return std::nullopt;
  for (const stored::Dimension& each : from.dimensions()) {
    if (!is_free_tag(each.tag())) return std::nullopt;
    manifest.info.declare({{each.tag(), each.title(), each.unit()}});
  }
  for (const stored::Metric& metric : from.metrics()) manifest.info.metrics.push_back(load(metric));
  for (const stored::Run& run : from.runs()) manifest.info.runs.push_back(load(run));
  return manifest;
}

Manifest open_manifest(std::string_view sealed, const Path& path) {
  const std::optional<Unsealed> unsealed = unseal(sealed, 0);
  if (unsealed && unsealed->version > kFormatVersion) {
    fail(
        "the session {} has format version {}, and this release reads up to {}; "
        "use a newer oprofile-ng",
        path.parent_path().native(), unsealed->version, kFormatVersion);
  }
  std::optional<Manifest> manifest = unsealed ? decode_manifest(unsealed->payload) : std::nullopt;
  if (!manifest) fail("{} is damaged; restore it from a copy, or record again", path.native());
  manifest->info.format_version = unsealed->version;
  for (Metric& metric : manifest->info.metrics) {
    // The only times that version 1 measured were the CPU's.
    if (unsealed->version == 1 && metric.unit == Unit::nanoseconds) metric.quantity = kCpuTime;
  }
  return std::move(*manifest);
}

uint64_t image_key(const Image& image) {
  const ImageIdentity& identity = image.identity;
  return checksum(fmt::format("{} {} {} {} {} {}", static_cast<int>(image.kind),
                              to_hex(identity.build_id), identity.size, identity.content_hash,
                              identity.inode, image.path));
}

std::string kept_image_name(const Image& image) {
  constexpr size_t kLongestBuildId = 64;
  const std::string& build_id = image.identity.build_id;
  const bool usable = !build_id.empty() && build_id.size() <= kLongestBuildId;
  if (!usable) return fmt::format("{:016x}", image_key(image));
  // Builds that differ only in their names share a build ID.
  const uint64_t names = image.identity.content_hash;
  return to_hex(build_id) + (names != 0 ? fmt::format("-{:x}", names) : "");
}

}  // namespace op
