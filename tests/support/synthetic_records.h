#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/byte_reader.h"

namespace op::test {

struct SyntheticTask {
  int32_t pid = 1;
  int32_t tid = pid;
  uint64_t time_ns = 0;
  uint32_t cpu = 0;
  uint64_t id = 0;  // of the event
};

struct SyntheticSample {
  uint64_t address = 0;
  bool in_kernel = false;
  uint64_t period = 1;
  std::vector<uint64_t> call_chain;  // with its PERF_CONTEXT_* markers
  std::vector<uint64_t> registers;   // one for each bit of sample_regs_user, or none
  std::string stack;                 // no more than sample_stack_user
};

struct SyntheticMapping {
  uint64_t start = 0;
  uint64_t size = 0;
  std::string path;
  uint64_t offset = 0;
  uint64_t inode = 0;
  std::string build_id;  // in place of the inode
  uint16_t misc = PERF_RECORD_MISC_USER;
};

// Writes records as the kernel does for one event, by the layouts in <linux/perf_event.h>. Fields
// that a profile has no use for are filled with noise.
class RecordWriter {
 public:
  explicit RecordWriter(const perf_event_attr& attr) : attr_(attr) {}

  // What a recorder of flat profiles would ask for.
  static perf_event_attr usual_attr(uint64_t more_fields = 0) {
    perf_event_attr attr{};
    attr.size = sizeof(attr);
    attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | more_fields;
    attr.sample_id_all = 1;
    return attr;
  }

  std::string sample(const SyntheticTask& task, const SyntheticSample& sample) const {
    const std::string body =
        field(PERF_SAMPLE_IDENTIFIER, task.id) + field(PERF_SAMPLE_IP, sample.address) +
        field(PERF_SAMPLE_TID, task.pid, task.tid) + field(PERF_SAMPLE_TIME, task.time_ns) +
        field(PERF_SAMPLE_ADDR, kNoise) + field(PERF_SAMPLE_ID, task.id) +
        field(PERF_SAMPLE_STREAM_ID, kNoise) + field(PERF_SAMPLE_CPU, task.cpu, 0U) +
        field(PERF_SAMPLE_PERIOD, sample.period) + counter_values() + call_chain(sample) +
        field(PERF_SAMPLE_RAW, 12U, 0U, kNoise) + branches() + user_state(sample) +
        field(PERF_SAMPLE_WEIGHT, kNoise) + field(PERF_SAMPLE_DATA_SRC, kNoise);
    return record(PERF_RECORD_SAMPLE,
                  sample.in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, body);
  }

  std::string mmap(const SyntheticTask& task, const SyntheticMapping& mapping) const {
    return record(PERF_RECORD_MMAP, mapping.misc,
                  pack(task.pid, task.tid, mapping.start, mapping.size, mapping.offset) +
                      padded(mapping.path) + trailer(task));
  }

  std::string mmap2(const SyntheticTask& task, const SyntheticMapping& mapping) const {
    const bool has_id = !mapping.build_id.empty();
    std::string file = has_id
                           ? pack(static_cast<uint32_t>(mapping.build_id.size())) + mapping.build_id
                           : pack(8U, 1U, mapping.inode);
    file.resize(24);
    return record(PERF_RECORD_MMAP2, mapping.misc | (has_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
                  pack(task.pid, task.tid, mapping.start, mapping.size, mapping.offset) + file +
                      pack(5U, 2U) + padded(mapping.path) + trailer(task));
  }

  std::string comm(const SyntheticTask& task, const std::string& name, bool is_exec = false) const {
    return record(PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0,
                  pack(task.pid, task.tid) + padded(name) + trailer(task));
  }

  std::string fork(const SyntheticTask& parent, int32_t pid, int32_t tid) const {
    return record(PERF_RECORD_FORK, 0,
                  pack(pid, parent.pid, tid, parent.tid, parent.time_ns) + trailer(parent));
  }

  std::string exit(const SyntheticTask& task) const {
    return record(PERF_RECORD_EXIT, 0,
                  pack(task.pid, 1, task.tid, 1, task.time_ns) + trailer(task));
  }

  std::string lost(const SyntheticTask& task, uint64_t count) const {
    return record(PERF_RECORD_LOST, 0, pack(task.id, count) + trailer(task));
  }

  std::string throttle(const SyntheticTask& task) const {
    return record(PERF_RECORD_THROTTLE, 0, pack(task.time_ns, task.id, task.id) + trailer(task));
  }

  std::string deferred_chain(const SyntheticTask& task, uint64_t cookie,
                             const std::vector<uint64_t>& addresses) const {
    return record(22, PERF_RECORD_MISC_USER,
                  pack(cookie, uint64_t{addresses.size()}) + words(addresses) + trailer(task));
  }

  template <typename... Fields>
  static std::string pack(const Fields&... fields) {
    return (std::string(bytes_of(fields)) + ...);
  }

 private:
  static constexpr uint64_t kNoise = 0xa5a5a5a5a5a5a5a5;

  static std::string record(uint32_t type, int misc, const std::string& body) {
    const auto size = static_cast<uint16_t>(sizeof(perf_event_header) + body.size());
    return pack(perf_event_header{type, static_cast<uint16_t>(misc), size}) + body;
  }
  static std::string padded(const std::string& text) {
    return text + std::string(8 - text.size() % 8, '\0');
  }
  static std::string noise(size_t words) { return std::string(words * 8, '\xa5'); }
  static std::string words(const std::vector<uint64_t>& values) {
    std::string bytes;
    for (const uint64_t value : values) bytes += bytes_of(value);
    return bytes;
  }

  bool has(uint64_t bit) const { return (attr_.sample_type & bit) != 0; }
  template <typename... Fields>
  std::string field(uint64_t bit, const Fields&... fields) const {
    return has(bit) ? pack(fields...) : "";
  }

  std::string trailer(const SyntheticTask& task) const {
    if (!attr_.sample_id_all) return "";
    return field(PERF_SAMPLE_TID, task.pid, task.tid) + field(PERF_SAMPLE_TIME, task.time_ns) +
           field(PERF_SAMPLE_ID, task.id) + field(PERF_SAMPLE_STREAM_ID, kNoise) +
           field(PERF_SAMPLE_CPU, task.cpu, 0U) + field(PERF_SAMPLE_IDENTIFIER, task.id);
  }

  std::string counter_values() const {
    if (!has(PERF_SAMPLE_READ)) return "";
    const auto part = [&](uint64_t bit) { return noise((attr_.read_format & bit) != 0 ? 1 : 0); };
    const std::string times =
        part(PERF_FORMAT_TOTAL_TIME_ENABLED) + part(PERF_FORMAT_TOTAL_TIME_RUNNING);
    const std::string value = noise(1) + part(PERF_FORMAT_ID) + part(PERF_FORMAT_LOST);
    return (attr_.read_format & PERF_FORMAT_GROUP) ? pack(uint64_t{2}) + times + value + value
                                                   : value + times;
  }

  std::string call_chain(const SyntheticSample& sample) const {
    return has(PERF_SAMPLE_CALLCHAIN)
               ? pack(uint64_t{sample.call_chain.size()}) + words(sample.call_chain)
               : "";
  }

  std::string branches() const {
    const bool has_index = (attr_.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0;
    return has(PERF_SAMPLE_BRANCH_STACK) ? pack(uint64_t{2}) + noise(has_index ? 7 : 6) : "";
  }

  std::string user_state(const SyntheticSample& sample) const {
    const uint64_t abi =
        sample.registers.empty() ? PERF_SAMPLE_REGS_ABI_NONE : PERF_SAMPLE_REGS_ABI_64;
    std::string bytes = has(PERF_SAMPLE_REGS_USER) ? pack(abi) + words(sample.registers) : "";
    if (!has(PERF_SAMPLE_STACK_USER)) return bytes;
    if (sample.registers.empty()) return bytes + pack(uint64_t{0});
    std::string space = sample.stack;
    space.resize(attr_.sample_stack_user, '\xa5');
    return bytes + pack(uint64_t{space.size()}) + space + pack(uint64_t{sample.stack.size()});
  }

  perf_event_attr attr_;
};

}  // namespace op::test
