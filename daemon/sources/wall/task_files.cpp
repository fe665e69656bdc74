#include "daemon/sources/wall/task_files.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>

#include "daemon/sources/proc/words.h"
#include "libop/base/text.h"

namespace op {
namespace {

std::string_view first_line_of(std::string_view text) {
  return text.substr(0, text.find('\n'));
}

std::optional<uint64_t> parse_prefixed_hex(std::string_view word) {
  return word.starts_with("0x") ? parse_number(word.substr(2), 16) : std::nullopt;
}

}  // namespace

// "NUMBER ARGUMENT*6 SP PC", "-1 SP PC" or "running".
std::optional<SleeperCall> parse_sleeper_call(std::string_view text) {
  text = first_line_of(text);
  const std::optional<int64_t> number = parse_number<int64_t>(take_word(text));
  if (!number) return std::nullopt;
  bool is_whole = true;
  const auto next = [&] {
    const std::optional<uint64_t> value = parse_prefixed_hex(take_word(text));
    is_whole &= value.has_value();
    return value.value_or(0);
  };
  SleeperCall call;
  if (*number >= 0) {
    call.number = *number;
    for (uint64_t& argument : call.arguments) argument = next();
  }
  call.stack_pointer = next();
  call.pc = next();
  return is_whole ? std::optional(call) : std::nullopt;
}

// The name before it may hold anything.
char parse_task_state(std::string_view text) {
  const size_t name_end = text.rfind(')');
  return name_end != std::string_view::npos && name_end + 2 < text.size() ? text[name_end + 2]
                                                                          : '\0';
}

std::optional<SchedulerTimes> parse_scheduler_times(std::string_view text) {
  text = first_line_of(text);
  if (text == "0 0 0") return std::nullopt;
  const std::optional<uint64_t> cpu_ns = parse_number(take_word(text));
  const std::optional<uint64_t> delay_ns = parse_number(take_word(text));
  if (!cpu_ns || !delay_ns) return std::nullopt;
  return SchedulerTimes{*cpu_ns, *delay_ns};
}

// "[<0>] FUNCTION+0xOFFSET/0xSIZE", and the module if there is one.
std::vector<KernelCaller> parse_kernel_stack(std::string_view text) {
  if (!text.empty() && !text.starts_with('[')) return {{text, 1, 0}};
  std::vector<KernelCaller> callers;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    take_word(line);
    const std::string_view place = take_word(line);
    const size_t plus = place.rfind('+');
    const size_t slash = place.rfind('/');
    if (slash == std::string_view::npos || plus >= slash) continue;
    const auto offset = parse_prefixed_hex(place.substr(plus + 1, slash - plus - 1));
    const auto size = parse_prefixed_hex(place.substr(slash + 1));
    if (offset && size) callers.push_back({place.substr(0, plus), *offset, *size});
  }
  return callers;
}

std::optional<std::string_view> TaskFiles::read(File file, std::vector<char>& buffer) {
  constexpr const char* kNames[kFileCount] = {"syscall", "stat", "schedstat", "wchan", "stack"};
  constexpr size_t kLongestTextBytes = 8192;
  UniqueFd& fd = files_[file];
  if (!fd) {
    const std::string path = fmt::format("/proc/{}/task/{}/{}", pid_, tid_, kNames[file]);
    fd.reset(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!fd) return std::nullopt;
  }
  buffer.resize(kLongestTextBytes);
  const ssize_t size = pread(fd.get(), buffer.data(), buffer.size(), 0);
  const int error = errno;
  if (!is_kept_open_) fd.reset();
  errno = error;
  if (size < 0) return std::nullopt;
  return std::string_view(buffer.data(), static_cast<size_t>(size));
}

void TaskFiles::keep_open(bool keep) {
  is_kept_open_ = keep;
  if (!keep) files_ = {};
}

}  // namespace op
