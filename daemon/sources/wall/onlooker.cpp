#include "daemon/sources/wall/onlooker.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/stat.h>

#include <cerrno>

#include "daemon/collect/interpreters.h"
#include "daemon/sources/proc/task_memory.h"
#include "daemon/sources/proc/task_stat.h"
#include "daemon/sources/wall/wait_reasons.h"
#include "libop/session/metrics/waiting.h"

namespace op {
namespace {

std::vector<Label> blocked_labels(const char* reason, const std::optional<AwaitedLock>& lock) {
  std::vector<Label> labels;
  if (lock) {
    if (lock->holder) labels.push_back({dimension::kHolder, int64_t{*lock->holder}});
    labels.push_back({dimension::kLock, lock->name});
    labels.push_back({dimension::kLockKind, lock->kind});
  }
  labels.push_back({dimension::kState, thread_state::kBlocked});
  labels.push_back({dimension::kWait, reason});
  return labels;
}

bool is_stopped_state(char state) {
  return state == 'T' || state == 't';
}

WordView view_of_words(std::span<const uint64_t> words) {
  return WordView({reinterpret_cast<const char*>(words.data()), words.size_bytes()});
}

// Those that are known, as perf would give them. x86-64's vfork keeps its return address in the
// register of the first argument.
struct KnownRegisters {
  uint64_t mask = 0;
  std::vector<uint64_t> values;
};

KnownRegisters registers_of(const SleeperCall& call, Architecture machine) {
  if (machine == Architecture::aarch64) return {uint64_t{3} << 31, {call.stack_pointer, call.pc}};
  if (call.is_32_bit() || call.number == SleeperCall::kNone) {
    return {0b11 << 7, {call.stack_pointer, call.pc}};
  }
  return {0b1101 << 5, {call.arguments[0], call.stack_pointer, call.pc}};
}

}  // namespace

Onlooker::Onlooker(Settings settings, const RecordClock& clock)
    : settings_(std::move(settings)),
      clock_(clock),
      unknown_{{{{std::make_shared<Binary>(marker_image(ImageKind::unknown))}}, cut::kSleepMissed},
               blocked_labels(wait_reason::kOther, std::nullopt)} {}

std::optional<SchedulerTimes> Onlooker::read_times(Sleeper& sleeper) {
  return parse_scheduler_times(sleeper.files.read(TaskFiles::schedstat, text_).value_or(""));
}

bool Onlooker::is_wanted(int32_t pid, Collector& collector) const {
  const auto is_listed = [&](const Mapping& mapping) {
    return std::ranges::count(settings_.image_filter, mapping.binary->path()) != 0;
  };
  return settings_.image_filter.empty() || collector.code_of(pid).has_any(is_listed);
}

std::optional<Look> Onlooker::look(Sleeper& sleeper, uint64_t time_ns, Collector& collector) {
  constexpr uint32_t kMostStackBytes = 2 << 20;
  TaskFiles& files = sleeper.files;
  const uint64_t begin_ns = clock_.now_ns();
  if (!is_wanted(files.pid(), collector)) return Look{begin_ns, begin_ns, unknown_};
  const std::optional<std::string_view> text = files.read(TaskFiles::syscall, text_);
  if (!text && (errno == EACCES || errno == EPERM)) return look_from_outside(sleeper, begin_ns);
  const std::optional<SleeperCall> call = parse_sleeper_call(text.value_or(""));
  if (!call) return std::nullopt;

  Glimpse glimpse = take_glimpse(sleeper, *call);
  std::optional<KeptStack> stack = trace(sleeper, glimpse, time_ns, collector);
  while (stack && stack->cut == cut::kCopyTooShort && sleeper.stack_bytes < kMostStackBytes) {
    sleeper.stack_bytes *= 4;
    glimpse = take_glimpse(sleeper, *call);
    stack = trace(sleeper, glimpse, time_ns, collector);
  }
  // A stopped thread still shows the call that it was in.
  const char state = parse_task_state(files.read(TaskFiles::stat, text_).value_or(""));
  if (!stack || (call->pc == 0 && is_ended_state(state))) return std::nullopt;
  const char* reason = is_stopped_state(state) ? wait_reason::kStopped : glimpse.reason;
  std::optional<AwaitedLock> lock;
  if (reason == wait_reason::kLock) {
    lock = locks_.find(files.pid(), *call, glimpse.futex, *stack, collector);
  }
  return Look{
      begin_ns,
      glimpse.end_ns,
      {std::move(*stack), blocked_labels(reason, lock), lock ? lock->holder.value_or(0) : 0}};
}

// Yama guards the system call and the memory, but not the function that a thread sleeps in.
std::optional<Look> Onlooker::look_from_outside(Sleeper& sleeper, uint64_t begin_ns) {
  const char state = parse_task_state(sleeper.files.read(TaskFiles::stat, text_).value_or(""));
  if (state == '\0' || state == 'R' || is_ended_state(state)) return std::nullopt;
  const std::string_view channel = sleeper.files.read(TaskFiles::wchan, text_).value_or("");
  const char* reason =
      is_stopped_state(state) ? wait_reason::kStopped : reason_for_channel(channel);
  Look look{begin_ns, clock_.now_ns(), {unknown_.stack, blocked_labels(reason, std::nullopt)}};
  look.sight.stack.cut = cut::kSleeperForbidden;
  return look;
}

Onlooker::Glimpse Onlooker::take_glimpse(Sleeper& sleeper, const SleeperCall& call) {
  Glimpse glimpse{call};
  if (call.pc != 0) copy_memory(sleeper, glimpse);
  if (settings_.wants_kernel) {
    // The whole of it takes CAP_SYS_ADMIN, which the daemon gives up.
    std::optional<std::string_view> text = sleeper.files.read(TaskFiles::stack, kernel_text_);
    if (!text) text = sleeper.files.read(TaskFiles::wchan, kernel_text_);
    glimpse.kernel_stack = text.value_or("");
  }
  glimpse.reason = reason_for(call, sleeper.files);
  if (settings_.interpreters != nullptr && call.pc != 0) {
    glimpse.interpreted = settings_.interpreters->read(sleeper.files.pid(), sleeper.files.tid());
  }
  if (glimpse.interpreted && is_futex_call(call) &&
      glimpse.interpreted->is_global_lock(RuntimeAddress(call.arguments[0]))) {
    glimpse.reason = wait_reason::kGil;
  }
  glimpse.end_ns = clock_.now_ns();
  return glimpse;
}

void Onlooker::copy_memory(const Sleeper& sleeper, Glimpse& glimpse) {
  const int32_t tid = sleeper.files.tid();
  const SleeperCall& call = glimpse.call;
  stack_.resize(std::max<size_t>(stack_.size(), sleeper.stack_bytes));
  glimpse.stack = {stack_.data(),
                   copy_from_task(tid, call.stack_pointer, stack_.data(), sleeper.stack_bytes)};
  if (is_futex_call(call))
    copy_from_task(tid, call.arguments[0], &glimpse.futex, sizeof(FutexWords));
}

const char* Onlooker::reason_for(const SleeperCall& call, TaskFiles& files) {
  if (call.pc != 0 && !call.is_32_bit()) {
    if (const char* reason = reason_for_call(call)) return reason;
    if (const std::optional<int> fd = descriptor_of(call)) {
      // A file system that hangs must not be asked.
      struct statx status {};
      const std::string path = fmt::format("/proc/{}/fd/{}", files.tid(), *fd);
      if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0) {
        return reason_for_file(status.stx_mode);
      }
    }
  }
  const char* reason = reason_for_channel(files.read(TaskFiles::wchan, text_).value_or(""));
  const bool is_fault = call.number == SleeperCall::kNone && call.pc != 0;
  return is_fault && reason != wait_reason::kStopped ? wait_reason::kPageFault : reason;
}

const std::vector<uint64_t>& Onlooker::kernel_chain(std::string_view text, Collector& collector) {
  constexpr size_t kMostChains = 4096;
  if (kernel_chains_.size() == kMostChains) kernel_chains_.clear();
  const auto [found, is_new] = kernel_chains_.try_emplace(std::string(text));
  std::vector<uint64_t>& chain = found->second;
  if (!is_new) return chain;
  for (const KernelCaller& caller : parse_kernel_stack(text)) {
    const auto start =
        collector.system().find_kernel_function(caller.function, caller.function_size);
    // The first is taken as a sampled address, so it must lie inside its call.
    if (start) chain.push_back(start->value + caller.offset - (chain.empty() ? 1 : 0));
  }
  return chain;
}

std::optional<KeptStack> Onlooker::trace(const Sleeper& sleeper, const Glimpse& glimpse,
                                         uint64_t time_ns, Collector& collector) {
  const SleeperCall& call = glimpse.call;
  const std::vector<uint64_t>& chain = kernel_chain(glimpse.kernel_stack, collector);
  Sample sample{.time_ns = time_ns,
                .pid = sleeper.files.pid(),
                .tid = sleeper.files.tid(),
                .mode = chain.empty() ? CpuMode::user : CpuMode::kernel,
                .address = RuntimeAddress(chain.empty() ? call.pc : chain.front()),
                .kernel_chain = view_of_words(chain),
                .stack = glimpse.stack,
                .stack_filled = glimpse.stack.size() == sleeper.stack_bytes,
                .is_asleep = true,
                .interpreted = glimpse.interpreted.get()};
  if (call.pc == 0) return chain.empty() ? unknown_.stack : collector.trace(sample);

  const KnownRegisters registers = registers_of(call, settings_.machine);
  const bool is_narrow = call.is_32_bit() || settings_.machine == Architecture::x86_32;
  sample.register_abi = is_narrow ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
  sample.register_mask = registers.mask;
  sample.registers = view_of_words(registers.values);
  return collector.trace(sample);
}

}  // namespace op
