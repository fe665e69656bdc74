#include "libop/session/store/transaction.h"

#include <absl/strings/ascii.h>
#include <sys/sendfile.h>

#include <algorithm>

#include "libop/base/error.h"
#include "libop/session/format/envelope.h"
#include "libop/session/image_traits.h"

namespace op {
namespace {

// Labels come from profiled programs.
std::string safe_label(std::string_view label) {
  constexpr size_t kLongestLabel = 64;
  std::string safe(label.substr(0, kLongestLabel));
  for (char& letter : safe) {
    if (!absl::ascii_isalnum(letter) && letter != '-' && letter != '+' && letter != '.')
      letter = '_';
  }
  return safe.empty() || !absl::ascii_isalnum(safe[0]) ? "_" + safe : safe;
}

ChunkSummary summarize(std::span<const Count> counts, uint64_t bytes) {
  ChunkSummary chunk{.bytes = bytes, .time = counts.front().bucket()};
  for (const Count& count : counts) {
    chunk.samples += count.samples;
    chunk.metrics |= ChunkSummary::bit_of(count.metric);
    chunk.time.begin_ns = std::min(chunk.time.begin_ns, count.begin_ns);
    chunk.time.end_ns = std::max(chunk.time.end_ns, count.bucket().end_ns);
    chunk.bucket_ns = std::max(chunk.bucket_ns, count.span_ns);
  }
  return chunk;
}

}  // namespace

std::string_view label_of(const SampleFile& file) {
  const std::string_view name = file.name;
  return name.substr(0, name.rfind('.', name.size() - sizeof kSampleFileSuffix));
}

Transaction::Transaction(const Directory& session, Manifest& committed)
    : session_(session), committed_(committed), draft_(committed) {}

Transaction::~Transaction() {
  if (!leaves_garbage_ && written_.empty()) return;
  try {
    sweep_session(session_, committed_);
  } catch (const Error&) {
    // Unlisted files do no harm, and the next sweep tries again.
  }
}

std::string Transaction::new_file_name(std::string_view label) {
  return fmt::format("{}.{}{}", safe_label(label), draft_.next_file_number++, kSampleFileSuffix);
}

Transaction::FileIndex Transaction::file_for(uint64_t application, uint32_t level,
                                             std::string_view label) {
  std::vector<SampleFile>& files = draft_.files;
  for (FileIndex index = 0; index < files.size(); ++index) {
    if (files[index].application == application && files[index].level == level) return index;
  }
  files.push_back({new_file_name(label), application, level, {}});
  return files.size() - 1;
}

void Transaction::begin_group(FileIndex file) {
  draft_.files[file].groups.emplace_back();
}

UniqueFd Transaction::open_at_end(const SampleFile& file) {
  written_.insert(file.name);
  UniqueFd fd = session_.open_for_writing(file.name);
  // A crash or a full disk may have left bytes that were never committed.
  const auto end = static_cast<off_t>(file.bytes());
  if (lseek(fd.get(), 0, SEEK_END) != end &&
      (ftruncate(fd.get(), end) != 0 || lseek(fd.get(), end, SEEK_SET) != end)) {
    fail_errno("write", session_.path_of(file.name));
  }
  return fd;
}

void Transaction::append(FileIndex index, const Profile& profile, ChunkEncoder& encoder,
                         std::span<const Count> counts) {
  SampleFile& file = draft_.files[index];
  ChunkGroup& group = file.groups.back();
  for (const Count& count : counts) {
    const Frame& leaf = profile.frames[profile.stacks[count.stack].frame];
    if (traits_of(profile.images[leaf.image]).is_attributed) group.attributed += count.samples;
    group.end_ns = std::max(group.end_ns, count.begin_ns + count.span_ns);
  }
  const UniqueFd fd = open_at_end(file);
  while (!counts.empty()) {
    const std::span<const Count> before = counts;
    const std::string chunk = seal(encoder.encode_some(counts), draft_.session_id);
    group.chunks.push_back(summarize(before.first(before.size() - counts.size()), chunk.size()));
    write_all(fd.get(), chunk, session_.path_of(file.name));
    group.bytes += chunk.size();
  }
  // Started now, the writes of many files share the wait in commit().
  sync_file_range(fd.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void Transaction::append(FileIndex file, const Profile& profile) {
  ChunkEncoder encoder(profile);
  append(file, profile, encoder, profile.counts);
}

bool Transaction::read(const std::string& name, uint64_t offset, std::span<const ChunkGroup> groups,
                       const ChunkVisitor& visit) const {
  const UniqueFd fd = open_regular(name, session_.fd(), O_NOFOLLOW);
  if (!fd && errno != ENOENT) fail_errno("read", session_.path_of(name));
  return fd && ChunkReader(draft_).read(fd.get(), offset, groups, visit);
}

SampleFile Transaction::start_afresh(FileIndex index) {
  SampleFile& file = draft_.files[index];
  leaves_garbage_ = true;
  return std::exchange(file, {new_file_name(label_of(file)), file.application, file.level, {}});
}

void Transaction::drop_oldest_groups(FileIndex index, size_t count) {
  const SampleFile old = start_afresh(index);
  SampleFile& file = draft_.files[index];
  const UniqueFd from = open_regular(old.name, session_.fd(), O_NOFOLLOW);
  if (!from && errno != ENOENT) fail_errno("read", session_.path_of(old.name));
  const UniqueFd to = open_at_end(file);
  file.groups.assign(old.groups.begin() + static_cast<ptrdiff_t>(count), old.groups.end());
  auto offset = static_cast<off_t>(old.bytes() - file.bytes());
  // A file that is too short stays so, and readers go on warning of it.
  for (uint64_t left = from ? file.bytes() : 0; left > 0;) {
    const ssize_t copied = sendfile(to.get(), from.get(), &offset, left);
    if (copied < 0) fail_errno("write", session_.path_of(file.name));
    left = copied == 0 ? 0 : left - static_cast<uint64_t>(copied);
  }
}

void Transaction::drop_files_of_level(uint32_t level) {
  const auto is_dropped = [&](const SampleFile& file) { return file.level == level; };
  leaves_garbage_ |= std::erase_if(draft_.files, is_dropped) != 0;
}

void Transaction::commit() {
  std::erase_if(draft_.files, [](const SampleFile& file) { return file.groups.empty(); });
  for (const std::string& name : written_) {
    if (fdatasync(session_.open_for_writing(name).get()) != 0) {
      fail_errno("write", session_.path_of(name));
    }
  }
  session_.replace_file(kManifestName, seal(encode_manifest(draft_), 0));
  committed_ = draft_;
  written_.clear();
  // The old manifest must be gone for good before the files that it lists are.
  if (leaves_garbage_) fsync(session_.fd());
}

void sweep_session(const Directory& session, const Manifest& manifest) {
  std::set<std::string_view> listed;
  for (const SampleFile& file : manifest.files) listed.insert(file.name);
  for (const std::string& name : session.list()) {
    if (name.ends_with(kSampleFileSuffix) && !listed.contains(name)) session.remove(name);
  }
}

}  // namespace op
