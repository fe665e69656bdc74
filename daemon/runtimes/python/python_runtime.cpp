#include "daemon/runtimes/python/python_runtime.h"

#include <sys/uio.h>

#include <climits>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "daemon/runtimes/python/build.h"
#include "daemon/runtimes/python/frame_reader.h"
#include "daemon/runtimes/python/outline.h"
#include "daemon/sources/proc/public_files.h"
#include "daemon/sources/proc/task_stat.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/session/ledger.h"

namespace op::python {
namespace {

// Through one of its threads, since the first may have ended.
class ThreadMemory final : public Memory {
 public:
  explicit ThreadMemory(int32_t tid) : tid_(tid) {}

  size_t read(std::span<const Extent> extents, char* out) override {
    iovec theirs[IOV_MAX];
    iovec ours{out, 0};
    size_t count = 0;
    for (; count < std::min(extents.size(), std::size(theirs)); ++count) {
      theirs[count] = {reinterpret_cast<void*>(extents[count].address), extents[count].size};
      ours.iov_len += extents[count].size;
    }
    const ssize_t bytes = process_vm_readv(tid_, &ours, 1, theirs, count, 0);
    was_refused_ |= bytes < 0 && errno == EPERM;
    return bytes > 0 ? static_cast<size_t>(bytes) : 0;
  }
  bool was_refused() const { return was_refused_; }

 private:
  int32_t tid_;
  bool was_refused_ = false;
};

// The outlines of source files, for the collecting thread.
class Outlines {
 public:
  explicit Outlines(bool only_public) : only_public_(only_public) {}

  const Outline& of(int32_t pid, const std::string& file) {
    constexpr size_t kMostFiles = 1024;
    if (outlines_.size() > kMostFiles) outlines_.clear();
    const auto known = outlines_.find({pid, file});
    if (known != outlines_.end()) return known->second;
    return outlines_.try_emplace({pid, file}, read_source(pid, file)).first->second;
  }

 private:
  std::string read_source(int32_t pid, const std::string& file) const {
    constexpr size_t kMostBytes = 4 << 20;
    if (!file.ends_with(".py")) return {};
    const bool is_absolute = file.starts_with('/');
    UniqueFd fd =
        open_regular(fmt::format("/proc/{}/{}/{}", pid, is_absolute ? "root" : "cwd", file));
    if (!fd && is_absolute) fd = open_regular(file);  // the process may have ended
    if (!fd || (only_public_ && !anyone_could_read(fd.get()))) return {};
    return read_all(fd.get(), kMostBytes).value_or("");
  }

  const bool only_public_;
  std::map<std::pair<int32_t, std::string>, Outline> outlines_;
};

class PythonRuntime;

// Where a process has a build, which its forks have too.
struct LoadedBuild {
  std::shared_ptr<Binary> binary;
  std::shared_ptr<const Build> build;
  uint64_t runtime = 0;
};

class PythonProcess final : public Interpreter {
 public:
  PythonProcess(PythonRuntime& runtime, int32_t pid, LoadedBuild loaded);
  ~PythonProcess() override;

  const Binary& binary() const override { return *loaded_.binary; }
  bool is_in_loop(FileOffset offset) const override {
    const std::optional<LinkAddress> address = loaded_.build->segments.address_of(offset);
    return address && std::ranges::any_of(loaded_.build->loop, [&](const AddressRange& part) {
             return part.contains(*address);
           });
  }
  std::shared_ptr<Interpreter> fork(int32_t child_pid) const override;
  void forget_thread(int32_t tid) override {
    const std::lock_guard lock(mutex_);
    if (const auto ended = inner_ids_.extract(tid)) reader_.forget_thread(ended.mapped());
  }

  InterpretedStack read(int32_t tid) {
    const std::lock_guard lock(mutex_);
    const auto [inner, is_new] = inner_ids_.try_emplace(tid);
    if (is_new) inner->second = inner_id_of(tid);
    ThreadMemory memory(tid);
    InterpretedStack stack = reader_.read(memory, inner->second);
    if (memory.was_refused()) return {.doubt = incident::kPythonUnreadable};
    return stack;
  }

 private:
  PythonRuntime& runtime_;
  const LoadedBuild loaded_;
  std::mutex mutex_;  // for the rest
  FrameReader reader_;
  absl::flat_hash_map<int32_t, int32_t> inner_ids_;  // by tid; they differ in a container
};

class PythonRuntime final : public Interpreters {
 public:
  PythonRuntime(const RecorderSettings& settings, Notify notify)
      : notify_(std::move(notify)),
        most_frames_(settings.unwind == UnwindMethod::none
                         ? 1
                         : std::clamp(settings.max_depth, 1U, kMaxStackDepth)),
        outlines_(std::make_shared<Outlines>(settings.scope == Scope::system)) {}

  std::shared_ptr<Interpreter> recognize(int32_t pid, const Mapping& mapping) override;
  bool any() const override { return living_ != 0; }
  bool has(int32_t pid) const override { return find(pid) != nullptr; }
  std::shared_ptr<const InterpretedStack> read(int32_t pid, int32_t tid) override {
    const std::shared_ptr<PythonProcess> process = find(pid);
    return process ? std::make_shared<InterpretedStack>(process->read(tid)) : nullptr;
  }

 private:
  friend class PythonProcess;

  std::shared_ptr<const Build> build_of(const std::shared_ptr<Binary>& binary);
  void refuse(const Binary& binary, std::string_view cause) {
    if (!told_.emplace(cause).second) return;
    notify_(fmt::format("{} will show native frames only: {}", printable(binary.path()), cause));
  }
  std::shared_ptr<PythonProcess> add(int32_t pid, const LoadedBuild& loaded) {
    auto process = std::make_shared<PythonProcess>(*this, pid, loaded);
    const std::lock_guard lock(mutex_);
    if (processes_.size() > 2 * living_ + 64) {
      absl::erase_if(processes_, [](const auto& keyed) { return keyed.second.expired(); });
    }
    processes_[pid] = process;
    return process;
  }
  std::shared_ptr<PythonProcess> find(int32_t pid) const {
    const std::shared_lock lock(mutex_);
    const auto found = processes_.find(pid);
    return found != processes_.end() ? found->second.lock() : nullptr;
  }

  const Notify notify_;
  const size_t most_frames_;
  const std::shared_ptr<Outlines> outlines_;
  std::map<std::weak_ptr<Binary>, std::shared_ptr<const Build>, std::owner_less<>> builds_;
  std::set<std::string, std::less<>> told_;
  std::atomic<size_t> living_ = 0;
  mutable std::shared_mutex mutex_;  // for what follows
  absl::flat_hash_map<int32_t, std::weak_ptr<PythonProcess>> processes_;
};

PythonProcess::PythonProcess(PythonRuntime& runtime, int32_t pid, LoadedBuild loaded)
    : runtime_(runtime),
      loaded_(std::move(loaded)),
      reader_(loaded_.build->layout, loaded_.runtime, runtime.most_frames_,
              [outlines = runtime.outlines_, pid](const std::string& file, const std::string& name,
                                                  uint32_t line) {
                return outlines->of(pid, file).qualify(name, line);
              }) {
  ++runtime_.living_;
}

PythonProcess::~PythonProcess() {
  --runtime_.living_;
}

std::shared_ptr<Interpreter> PythonProcess::fork(int32_t child_pid) const {
  return runtime_.add(child_pid, loaded_);
}

std::shared_ptr<const Build> PythonRuntime::build_of(const std::shared_ptr<Binary>& binary) {
  if (const auto known = builds_.find(binary); known != builds_.end()) return known->second;
  std::erase_if(builds_, [](const auto& keyed) { return keyed.first.expired(); });
  std::optional<Build> build = examine_build(*binary);
  return builds_[binary] = build ? std::make_shared<Build>(std::move(*build)) : nullptr;
}

std::shared_ptr<Interpreter> PythonRuntime::recognize(int32_t pid, const Mapping& mapping) {
  if (!is_named_like_python(mapping.binary->path())) return nullptr;
  const std::shared_ptr<const Build> build = build_of(mapping.binary);
  if (!build) return nullptr;
  if (!build->refusal.empty()) {
    refuse(*mapping.binary, build->refusal);
    return nullptr;
  }
  const LinkAddress loop = build->loop[0].start;
  const std::optional<FileOffset> offset = build->segments.offset_of(loop);
  if (!offset || *offset - mapping.offset >= mapping.end - mapping.start) return nullptr;
  const uint64_t runtime =
      mapping.start.value + (*offset - mapping.offset) + (build->runtime - loop);

  ThreadMemory memory(pid);
  const Extent first_byte{runtime, 1};
  char byte = 0;
  memory.read({&first_byte, 1}, &byte);
  if (memory.was_refused()) {
    refuse(*mapping.binary,
           "its memory may not be read. Start it with operf, or run operf as root (see "
           "kernel.yama.ptrace_scope)");
    return nullptr;
  }
  mapping.binary->mark_as_interpreter();
  return add(pid, {mapping.binary, build, runtime});
}

}  // namespace
}  // namespace op::python

namespace op {

std::unique_ptr<Interpreters> make_python_runtime(const RecorderSettings& settings, Notify notify) {
  if (!settings.python) return nullptr;
  return std::make_unique<python::PythonRuntime>(settings, std::move(notify));
}

void suit_rate_to_python(RecorderSettings& settings, std::string_view program) {
  const auto runs_python = [](pid_t pid) {
    std::error_code gone;
    return python::is_named_like_python(
        std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), gone).native());
  };
  const bool is_python = settings.scope == Scope::process
                             ? std::ranges::any_of(settings.pids, runs_python)
                             : python::is_named_like_python(program) || program.ends_with(".py");
  if (settings.python && is_python) {
    settings.default_rate_hz = std::min(settings.default_rate_hz, kLightRateHz);
  }
}

}  // namespace op
