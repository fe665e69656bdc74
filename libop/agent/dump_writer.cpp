#include "dump_writer.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

namespace op {
namespace {

// From the jitdump specification in the kernel's tools/perf/Documentation.
constexpr uint32_t kMagic = 0x4a695444;
constexpr uint32_t kFileHeaderBytes = 40;
constexpr uint32_t kRecordHeaderBytes = 16;
constexpr uint32_t kCodeLoad = 0;
constexpr uint32_t kDebugInfo = 2;

#if defined(__x86_64__)
constexpr uint32_t kMachine = EM_X86_64;
#elif defined(__aarch64__)
constexpr uint32_t kMachine = EM_AARCH64;
#else
constexpr uint32_t kMachine = EM_NONE;
#endif

template <typename... Fields>
std::string pack(Fields... fields) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&fields), sizeof(fields)), ...);
  return bytes;
}

uint64_t now_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

std::string record(uint32_t type, const std::string& body) {
  return pack(type, static_cast<uint32_t>(kRecordHeaderBytes + body.size()), now_ns()) + body;
}

// Like /tmp itself, since every user's programs write here. Closes `parent`.
int enter_shared_directory(int parent, const char* name) {
  if (parent < 0) return -1;
  const bool made = mkdirat(parent, name, 01777) == 0;
  const int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (made && fd >= 0) fchmod(fd, 01777);
  ::close(parent);
  return fd;
}

// O_EXCL: whatever another user may have put under this name is never written to.
int create_afresh(int directory, const std::string& name, bool resume) {
  constexpr int kFlags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
  if (resume) {
    const int fd = openat(directory, name.c_str(), kFlags | O_NONBLOCK);
    struct stat status {};
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
        status.st_uid == geteuid()) {
      return fd;
    }
    if (fd >= 0) ::close(fd);
  }
  unlinkat(directory, name.c_str(), 0);
  return openat(directory, name.c_str(), kFlags | O_CREAT | O_EXCL, 0600);
}

int create_dump(pid_t pid, bool resume) {
  const std::string number = std::to_string(pid);
  int directory = ::open("/tmp", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  directory = enter_shared_directory(enter_shared_directory(directory, ".oprofile"), "jitdump");
  if (directory >= 0) {
    const int fd = create_afresh(directory, number + ".dump", resume);
    ::close(directory);
    if (fd >= 0) return fd;
  }
  // Another user has closed the folder, or left a file with this pid in it.
  return create_afresh(AT_FDCWD, "/tmp/jit-" + number + ".dump", resume);
}

}  // namespace

bool DumpWriter::open() {
  const pid_t pid = getpid();
  const bool same_process = pid == pid_;
  if (same_process && fd_ >= 0) return true;
  close();
  fd_ = create_dump(pid, same_process);
  if (fd_ < 0) return false;
  pid_ = pid;
  size_ = lseek(fd_, 0, SEEK_END);
  if (size_ == 0 && !append(pack(kMagic, uint32_t{1}, kFileHeaderBytes, kMachine, uint32_t{0}, pid_,
                                 now_ns(), uint64_t{0}))) {
    close();
    return false;
  }
  // An executable mapping tells a profiler about the file. Where /tmp forbids one, the profiler
  // still finds the file by its name.
  marker_ = mmap(nullptr, kFileHeaderBytes, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd_, 0);
  if (marker_ == MAP_FAILED) marker_ = nullptr;
  return true;
}

void DumpWriter::close() {
  const int reason = errno;
  if (marker_ != nullptr) munmap(marker_, kFileHeaderBytes);
  if (fd_ >= 0) ::close(fd_);
  marker_ = nullptr;
  fd_ = -1;
  by_code_.clear();
  code_at_.clear();
  errno = reason;
}

bool DumpWriter::load(const char* name, uint64_t address, const void* code, uint32_t size) {
  const off_t offset = size_;
  const std::string bytes = load_record(name, address, code, size);
  if (!append(bytes)) return false;
  forget(address);
  const uintptr_t key = code != nullptr ? reinterpret_cast<uintptr_t>(code) : address;
  by_code_[key] = {address, offset, bytes.size()};
  code_at_[address] = key;
  return true;
}

// The format wants lines before their code, and the interface gives them after it. So they are
// followed by a second copy of the load record, which keeps its time and replaces the first.
bool DumpWriter::add_lines(const void* code, std::span<const debug_line_info> lines) {
  const auto found = by_code_.find(code != nullptr ? reinterpret_cast<uintptr_t>(code)
                                                   : uintptr_t{lines.front().vma});
  if (found == by_code_.end()) {
    errno = EINVAL;
    return false;
  }
  const Loaded& loaded = found->second;
  std::string again(loaded.record_size, '\0');
  if (pread(fd_, again.data(), again.size(), loaded.record_offset) != std::ssize(again)) {
    errno = EIO;
    return false;
  }
  std::string body = pack(loaded.address, uint64_t{lines.size()});
  for (const debug_line_info& line : lines) {
    body += pack(uint64_t{line.vma}, uint32_t{line.lineno}, uint32_t{0});
    body.append(line.filename != nullptr ? line.filename : "").push_back('\0');
  }
  return append(record(kDebugInfo, body) + again);
}

// The format has no record for this. An empty, nameless function takes the old one's place.
bool DumpWriter::unload(uint64_t address) {
  forget(address);
  return append(load_record("", address, nullptr, 0));
}

std::string DumpWriter::load_record(const char* name, uint64_t address, const void* code,
                                    uint32_t size) {
  std::string body = pack(pid_, gettid(), address, address, uint64_t{size}, next_index_++);
  body.append(name).push_back('\0');
  if (code != nullptr) body.append(static_cast<const char*>(code), size);
  return record(kCodeLoad, body);
}

void DumpWriter::forget(uint64_t address) {
  const auto key = code_at_.find(address);
  if (key == code_at_.end()) return;
  const auto loaded = by_code_.find(key->second);
  if (loaded != by_code_.end() && loaded->second.address == address) by_code_.erase(loaded);
  code_at_.erase(key);
}

// Unbuffered, so that a running profiler and one that comes after a crash see every record.
bool DumpWriter::append(const std::string& records) {
  for (size_t done = 0; done < records.size();) {
    const ssize_t written =
        pwrite(fd_, records.data() + done, records.size() - done, size_ + static_cast<off_t>(done));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) {
      const int reason = errno;
      if (ftruncate(fd_, size_) == 0) errno = reason;
      return false;
    }
    done += static_cast<size_t>(written);
  }
  size_ += std::ssize(records);
  return true;
}

}  // namespace op
