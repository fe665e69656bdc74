#include "daemon/runtimes/jit/process_namer.h"

#include <algorithm>

#include "libop/base/byte_reader.h"
#include "libop/base/checksum.h"
#include "libop/base/clock.h"

namespace op {
namespace {

constexpr size_t kMaxUnnamedAddresses = 100'000;

uint64_t fingerprint(const std::vector<JitFile>& files, bool is_last_chance) {
  uint64_t hash = is_last_chance ? 1 : 2;
  for (const JitFile& file : files) {
    hash =
        checksum(bytes_of(file.status.st_mtim), hash + static_cast<uint64_t>(file.status.st_size));
  }
  return hash;
}

// A wide bucket may begin before the machine did.
uint64_t to_monotonic(uint64_t epoch_ns, const NamingPass& pass) {
  return static_cast<uint64_t>(
      std::max<int64_t>(static_cast<int64_t>(epoch_ns) - pass.clock_offset_ns, 0));
}

}  // namespace

bool ProcessNamer::owns(const AnonymousHit& hit) const {
  return hit.end_ns > process_->start_ns().value_or(0);
}

void ProcessNamer::extend(Spans& spans, RuntimeAddress address, Span span) {
  Span& known = spans.try_emplace(address, span).first->second;
  known = {std::min(known.begin_ns, span.begin_ns), std::max(known.end_ns, span.end_ns)};
}

void ProcessNamer::note(const Profile& profile, const AnonymousHit& hit) {
  constexpr size_t kMaxApplications = 8;  // one for each exec
  extend(noted_, hit.address, {hit.begin_ns, hit.end_ns});
  first_hit_ns_ = std::min(first_hit_ns_, hit.begin_ns);
  const Image& application = profile.images[hit.application];
  if (applications_.size() < kMaxApplications &&
      std::find(applications_.begin(), applications_.end(), application) == applications_.end()) {
    applications_.push_back(application);
  }
}

void ProcessNamer::postpone() {
  for (const auto& [address, span] : std::exchange(noted_, {})) {
    if (unnamed_.size() < kMaxUnnamedAddresses) extend(unnamed_, address, span);
    files_seen_ = 0;
  }
}

void ProcessNamer::forget_stored() {
  unnamed_ = {};
  first_hit_ns_ = kEndOfTime;
}

void ProcessNamer::inherit(const ProcessNamer& forebear, JitInheritance inheritance) {
  bequests_.push_back({forebear.process_, std::move(inheritance)});
}

std::vector<JitFile> ProcessNamer::open_files(const NamingPass& pass) const {
  // A process that went before it could be asked cannot have lived long.
  const uint64_t start_ns = process_->start_ns().value_or(first_hit_ns_ - 2 * kSecondNs);
  std::vector<JitFile> files = process_->open_files(start_ns, pass.refuse);
  for (JitFile& file : files) file.view = process_->view(nullptr);

  const auto to_epoch = [&](uint64_t time_ns) { return time_ns + pass.clock_offset_ns; };
  for (const auto& [forebear, inheritance] : bequests_) {
    const uint64_t born_ns =
        forebear->start_ns().value_or(to_epoch(inheritance.known_since_ns) - kFileClockLagNs);
    if (born_ns > to_epoch(inheritance.fork_ns)) continue;  // another process has its pid now
    for (JitFile& file : forebear->open_files(born_ns, pass.refuse)) {
      // A child has its parent's dump mapped too, which does not make it its own.
      std::erase_if(files,
                    [&](const JitFile& other) { return is_one_file(other.status, file.status); });
      file.view = process_->view(&inheritance);
      files.push_back(std::move(file));
    }
  }
  return files;
}

bool ProcessNamer::name(Batch& batch, const NamingPass& pass) {
  const std::vector<JitFile> files = open_files(pass);
  const uint64_t files_now = fingerprint(files, pass.symbols.is_last_chance);
  const bool has_news = files_now != files_seen_ && !unnamed_.empty() && pass.rewrite;
  if (files.empty() || (noted_.empty() && !has_news)) {
    postpone();
    return false;
  }

  std::vector<RuntimeAddress> addresses;
  for (const auto& entry : noted_) addresses.push_back(entry.first);
  if (has_news) {
    for (const auto& entry : unnamed_) addresses.push_back(entry.first);
  }
  JitSymbols symbols(files, addresses, pass.symbols, pass.refuse);
  if (symbols.overlaps() > overlaps_reported_) {
    batch.ledger.incidents[incident::kJitOverlap] += symbols.overlaps() - overlaps_reported_;
    overlaps_reported_ = symbols.overlaps();
  }
  try {
    if (has_news) name_stored(symbols, pass);
    files_seen_ = files_now;
  } catch (const Error&) {
    // The disk is full, most likely. The samples stay as they are until the next pass.
  }
  if (!noted_.empty()) name_frames(batch.profile, symbols, pass, unnamed_);
  noted_ = {};
  return true;
}

void ProcessNamer::name_frames(Profile& profile, JitSymbols& symbols, const NamingPass& pass,
                               Spans& left) const {
  name_anonymous_frames(profile, process_->pid(), pass.bucket_ns, [&](const AnonymousHit& hit) {
    if (!owns(hit) || hit.end_ns <= first_hit_ns_) return JitName{};
    const JitSymbols::Answer answer = symbols.look_up(hit.address, to_monotonic(hit.begin_ns, pass),
                                                      to_monotonic(hit.end_ns, pass));
    if (answer.may_come_later && left.size() < kMaxUnnamedAddresses) {
      extend(left, hit.address, {hit.begin_ns, hit.end_ns});
    }
    return JitName{answer.symbol, answer.offset,
                   answer.inherited != nullptr ? answer.inherited->pid : process_->pid()};
  });
}

void ProcessNamer::name_stored(JitSymbols& symbols, const NamingPass& pass) {
  if (std::none_of(unnamed_.begin(), unnamed_.end(), [&](const auto& entry) {
        return symbols.may_name(entry.first, to_monotonic(entry.second.begin_ns, pass),
                                to_monotonic(entry.second.end_ns, pass));
      })) {
    return;
  }
  Spans left;
  for (const Image& application : applications_) {
    pass.rewrite(application, [&](Profile& chunk) { name_frames(chunk, symbols, pass, left); });
  }
  unnamed_ = std::move(left);
}

}  // namespace op
