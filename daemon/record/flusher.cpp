#include "daemon/record/flusher.h"

#include "daemon/sources/threads.h"

namespace op {
namespace {

constexpr char kBinaryNotKept[] = "failures to keep a copy of a binary";

// The ledger of a batch whose counts never reached the disk.
Ledger as_unwritten(Ledger ledger) {
  const uint64_t samples =
      std::exchange(ledger.attributed, 0) + counter(ledger.lost, loss::kNoMapping);
  ledger.lost.erase(loss::kNoMapping);
  ledger.cut_stacks.clear();
  if (samples != 0) ledger.lost[loss::kWriteFailed] += samples;
  return ledger;
}

}  // namespace

Flusher::Flusher(std::function<void(Batch&)> edit_batch)
    : edit_batch_(std::move(edit_batch)), thread_(start_quiet_thread([this] { work(); })) {}

Flusher::~Flusher() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Flusher::start(Job job) {
  {
    const std::lock_guard lock(mutex_);
    job_ = std::move(job);
  }
  changed_.notify_all();
}

bool Flusher::wait(uint64_t timeout_ns) {
  std::unique_lock lock(mutex_);
  if (timeout_ns == 0) return !job_;
  return changed_.wait_for(lock, std::chrono::nanoseconds(timeout_ns), [&] { return !job_; });
}

Flusher::Outcome Flusher::outcome() const {
  const std::lock_guard lock(mutex_);
  return outcome_;
}

void Flusher::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return job_ || stopping_; });
    if (!job_) return;
    Job job = std::move(*job_);
    lock.unlock();
    std::string error = write(job);
    const Ledger ledger = std::move(job.batch.ledger);
    job = {};  // closes files, so not under the lock
    lock.lock();
    outcome_.ledger += ledger;
    outcome_.error = std::move(error);
    job_.reset();
    changed_.notify_all();
  }
}

std::string Flusher::write(Job& job) {
  Batch& batch = job.batch;
  try {
    kernel_namer_.name(batch);
    keep_binaries(job);
    if (edit_batch_) edit_batch_(batch);
    Ledger ledger = unwritten_;
    ledger += batch.ledger;
    job.sink->flush(batch.profile, ledger);
    unwritten_ = {};
    return {};
  } catch (const std::exception& error) {
    batch.ledger = as_unwritten(std::move(batch.ledger));
    unwritten_ += batch.ledger;
    return error.what();
  }
}

void Flusher::keep_binaries(Job& job) {
  for (const std::shared_ptr<Binary>& binary : job.batch.binaries) {
    binary->note_sampled(job.sink_number);
    job.binaries.push_back(binary);
  }
  std::sort(job.binaries.begin(), job.binaries.end());
  job.binaries.erase(std::unique(job.binaries.begin(), job.binaries.end()), job.binaries.end());
  for (const std::shared_ptr<Binary>& binary : job.binaries) {
    try {
      binary->keep_if_needed(*job.sink, job.sink_number);
    } catch (const std::exception&) {
      // The samples may still fit, and the next flush tries the copy again.
      ++job.batch.ledger.incidents[kBinaryNotKept];
    }
  }
}

}  // namespace op
