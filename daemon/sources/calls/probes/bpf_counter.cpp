#include "daemon/sources/calls/probes/bpf_counter.h"

#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "libop/base/error.h"

namespace op {
namespace {

// Both are from Linux 6.6's <linux/bpf.h>.
constexpr uint32_t kAttachUprobeMulti = 48;
struct UprobeLinkRequest {
  uint32_t program = 0;
  uint32_t target = 0;
  uint32_t attach_type = kAttachUprobeMulti;
  uint32_t link_flags = 0;
  uint64_t path = 0;
  uint64_t offsets = 0;
  uint64_t reference_counters = 0;
  uint64_t cookies = 0;
  uint32_t count = 0;
  uint32_t flags = 0;
  uint32_t pid = 0;
  uint32_t unused = 0;
};

template <typename Request>
int call_bpf(int command, const Request& request) {
  return static_cast<int>(syscall(SYS_bpf, command, &request, sizeof(request)));
}

uint64_t bpf_pointer(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

bpf_attr blank_bpf_attr() {
  bpf_attr attr;
  std::memset(&attr, 0, sizeof(attr));
  return attr;
}

UniqueFd make_bpf_map(bpf_map_type type, size_t value_bytes, size_t entries, uint32_t flags) {
  bpf_attr attr = blank_bpf_attr();
  attr.map_type = type;
  attr.key_size = type == BPF_MAP_TYPE_HASH ? sizeof(CallKey) : sizeof(uint32_t);
  attr.value_size = value_bytes;
  attr.max_entries = entries;
  attr.map_flags = flags;
  return UniqueFd(call_bpf(BPF_MAP_CREATE, attr));
}

class BpfAssembler {
 public:
  void add(int code, uint8_t to, uint8_t from = 0, int offset = 0, int32_t value = 0) {
    code_.push_back({static_cast<uint8_t>(code), to, from, static_cast<int16_t>(offset), value});
  }
  void copy(uint8_t to, uint8_t from) { add(BPF_ALU64 | BPF_MOV | BPF_X, to, from); }
  void compute(int operation, uint8_t to, int32_t value) {
    add(BPF_ALU64 | operation, to, 0, 0, value);
  }
  void combine(int operation, uint8_t to, uint8_t from) {
    add(BPF_ALU64 | BPF_X | operation, to, from);
  }
  // `meaning` may say that the value is the descriptor of a map.
  void load_word(uint8_t to, uint64_t value, uint8_t meaning = 0) {
    add(BPF_LD | BPF_DW, to, meaning, 0, static_cast<int32_t>(value));
    add(0, 0, 0, 0, static_cast<int32_t>(value >> 32));
  }
  void read_word(uint8_t to, uint8_t array, int index) {
    add(BPF_LDX | BPF_MEM | BPF_DW, to, array, index * int{sizeof(uint64_t)});
  }
  void call(bpf_func_id helper) { add(BPF_JMP | BPF_CALL, 0, 0, 0, helper); }
  void leave_if(uint8_t reg, int condition, uint32_t value) {
    exits_.push_back(code_.size());
    add(BPF_JMP | condition, reg, 0, 0, static_cast<int32_t>(value));
  }

  // It returns 0, since anything else would have the kernel take the probe out.
  UniqueFd load() {
    for (const size_t jump : exits_)
      code_[jump].off = static_cast<int16_t>(code_.size() - jump - 1);
    compute(BPF_MOV, BPF_REG_0, 0);
    add(BPF_JMP | BPF_EXIT, 0);
    bpf_attr attr = blank_bpf_attr();
    attr.prog_type = BPF_PROG_TYPE_KPROBE;
    attr.expected_attach_type = kAttachUprobeMulti;
    attr.insns = bpf_pointer(code_.data());
    attr.insn_cnt = code_.size();
    attr.license = bpf_pointer("GPL");
    std::strcpy(attr.prog_name, "operf_calls");
    return UniqueFd(call_bpf(BPF_PROG_LOAD, attr));
  }

 private:
  std::vector<bpf_insn> code_;
  std::vector<size_t> exits_;
};

// What the program keeps in registers and on its stack.
constexpr uint8_t kTrapRegisters = BPF_REG_6;
constexpr uint8_t kSharedWords = BPF_REG_7;
constexpr uint8_t kFramePointer = BPF_REG_10;
constexpr int kKeySlot = -int{sizeof(CallKey)};
constexpr int kZeroSlot = kKeySlot - int{sizeof(uint64_t)};

void store_in_key(BpfAssembler& program, size_t field, int size, uint8_t from) {
  program.add(BPF_STX | BPF_MEM | size, kFramePointer, from, kKeySlot + static_cast<int>(field));
}

void point_at_slot(BpfAssembler& program, uint8_t reg, int slot) {
  program.copy(reg, kFramePointer);
  program.compute(BPF_ADD, reg, slot);
}

// if (!words[kSwitch]) return;
// key = {bpf_get_attach_cookie(registers)};
// atomic_add(&words[kCounters + key.probe - first_key], 1);
// if (key.probe - first_key >= recorded) return;
void count_hit(BpfAssembler& program, uint64_t first_key, uint32_t probes, uint32_t recorded) {
  program.read_word(BPF_REG_0, kSharedWords, BpfCounter::kSwitch);
  program.leave_if(BPF_REG_0, BPF_JEQ, 0);
  for (int slot = kZeroSlot; slot < 0; slot += sizeof(uint64_t)) {
    program.add(BPF_ST | BPF_MEM | BPF_DW, kFramePointer, 0, slot);
  }
  program.copy(BPF_REG_1, kTrapRegisters);
  program.call(BPF_FUNC_get_attach_cookie);
  store_in_key(program, offsetof(CallKey, probe), BPF_DW, BPF_REG_0);
  program.load_word(BPF_REG_1, first_key);
  program.combine(BPF_SUB, BPF_REG_0, BPF_REG_1);
  program.leave_if(BPF_REG_0, BPF_JGE, probes);
  program.copy(BPF_REG_1, BPF_REG_0);
  program.compute(BPF_LSH, BPF_REG_1, 3);
  program.combine(BPF_ADD, BPF_REG_1, kSharedWords);
  program.compute(BPF_MOV, BPF_REG_2, 1);
  program.add(BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_1, BPF_REG_2,
              BpfCounter::kCounters * sizeof(uint64_t), BPF_ADD);
  program.leave_if(BPF_REG_0, BPF_JGE, recorded);
}

void complete_key(BpfAssembler& program, Architecture machine) {
  constexpr int kArmLinkRegister = 30;  // in the kernel's struct pt_regs
  constexpr int kX86StackPointer = 19;
  program.read_word(BPF_REG_0, kSharedWords, BpfCounter::kPeriod);
  store_in_key(program, offsetof(CallKey, period), BPF_DW, BPF_REG_0);
  program.call(BPF_FUNC_get_current_pid_tgid);
  store_in_key(program, offsetof(CallKey, thread), BPF_W, BPF_REG_0);
  program.call(BPF_FUNC_get_smp_processor_id);
  store_in_key(program, offsetof(CallKey, cpu), BPF_W, BPF_REG_0);
  if (machine == Architecture::aarch64) {
    program.read_word(BPF_REG_0, kTrapRegisters, kArmLinkRegister);
    return store_in_key(program, offsetof(CallKey, return_address), BPF_DW, BPF_REG_0);
  }
  point_at_slot(program, BPF_REG_1, kKeySlot + int{offsetof(CallKey, return_address)});
  program.compute(BPF_MOV, BPF_REG_2, sizeof(uint64_t));
  program.read_word(BPF_REG_3, kTrapRegisters, kX86StackPointer);
  program.call(BPF_FUNC_probe_read_user);
}

// if (repeats = lookup(table, &key)) { ++*repeats; return; }
// A key is one thread's, so that need not be atomic.
void count_repeat(BpfAssembler& program, int table) {
  program.load_word(BPF_REG_1, table, BPF_PSEUDO_MAP_FD);
  point_at_slot(program, BPF_REG_2, kKeySlot);
  program.call(BPF_FUNC_map_lookup_elem);
  constexpr int kInstructionsToSkip = 4;
  program.add(BPF_JMP | BPF_JEQ, BPF_REG_0, 0, kInstructionsToSkip);
  program.read_word(BPF_REG_1, BPF_REG_0, 0);
  program.compute(BPF_ADD, BPF_REG_1, 1);
  program.add(BPF_STX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1);
  program.leave_if(BPF_REG_0, BPF_JA, 0);
}

// if (bpf_perf_event_output(registers, records, this_cpu, &key, sizeof key) != 0) return;
void write_record(BpfAssembler& program, int records) {
  program.copy(BPF_REG_1, kTrapRegisters);
  program.load_word(BPF_REG_2, records, BPF_PSEUDO_MAP_FD);
  program.load_word(BPF_REG_3, BPF_F_CURRENT_CPU);
  point_at_slot(program, BPF_REG_4, kKeySlot);
  program.compute(BPF_MOV, BPF_REG_5, sizeof(CallKey));
  program.call(BPF_FUNC_perf_event_output);
  program.leave_if(BPF_REG_0, BPF_JNE, 0);
}

// insert(table, &key, 0); If the table is full, the next such call has a record too.
void expect_repeats(BpfAssembler& program, int table) {
  program.load_word(BPF_REG_1, table, BPF_PSEUDO_MAP_FD);
  point_at_slot(program, BPF_REG_2, kKeySlot);
  point_at_slot(program, BPF_REG_3, kZeroSlot);
  program.compute(BPF_MOV, BPF_REG_4, BPF_NOEXIST);
  program.call(BPF_FUNC_map_update_elem);
}

bpf_attr element_of(const UniqueFd& map, const void* key, const void* value) {
  bpf_attr attr = blank_bpf_attr();
  attr.map_fd = map.get();
  attr.key = bpf_pointer(key);
  attr.value = bpf_pointer(value);
  return attr;
}

UniqueFd link_uprobes(int program, const std::string& path, pid_t pid,
                      std::span<const uint64_t> offsets, std::span<const uint64_t> cookies) {
  const UprobeLinkRequest request{.program = static_cast<uint32_t>(program),
                                  .path = bpf_pointer(path.c_str()),
                                  .offsets = bpf_pointer(offsets.data()),
                                  .cookies = bpf_pointer(cookies.data()),
                                  .count = static_cast<uint32_t>(offsets.size()),
                                  .pid = static_cast<uint32_t>(pid)};
  return UniqueFd(call_bpf(BPF_LINK_CREATE, request));
}

}  // namespace

// A kernel that knows such links gets as far as finding that the path is a directory. The first
// ones counted only a process's first thread, and their mending also had a negative pid refused.
bool has_uprobe_links() {
  const UniqueFd program = BpfAssembler().load();
  const std::vector<uint64_t> zero{0};
  const auto is_refused = [&](pid_t pid, int error) {
    return !link_uprobes(program.get(), "/", pid, zero, zero) && errno == error;
  };
  return program && is_refused(getpid(), EBADF) && is_refused(-1, EINVAL);
}

BpfOutputs::BpfOutputs(std::span<const int> events, Architecture architecture, bool takes_stacks)
    : machine(architecture),
      records(make_bpf_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int), events.size(), 0)) {
  if (!records) fail_errno("make", "a BPF map for the records of calls");
  for (uint32_t cpu = 0; cpu < events.size(); ++cpu) {
    if (events[cpu] >= 0 &&
        call_bpf(BPF_MAP_UPDATE_ELEM, element_of(records, &cpu, &events[cpu])) != 0) {
      fail_errno("fill", "a BPF map for the records of calls");
    }
  }
  if (takes_stacks || machine == Architecture::x86_32) return;
  constexpr size_t kMostKeys = 32'768;
  table = make_bpf_map(BPF_MAP_TYPE_HASH, sizeof(uint64_t), kMostKeys, 0);
  if (!table) fail_errno("make", "a BPF map for repeated calls");
}

uint64_t BpfOutputs::repeats(const CallKey& key) const {
  uint64_t count = 0;
  call_bpf(BPF_MAP_LOOKUP_ELEM, element_of(table, &key, &count));
  return count;
}

void BpfOutputs::forget_repeats(const CallKey& key) const {
  call_bpf(BPF_MAP_DELETE_ELEM, element_of(table, &key, nullptr));
}

BpfCounter::BpfCounter(uint64_t first_key, uint32_t probes, uint32_t recorded,
                       const BpfOutputs& outputs)
    : bytes_((size_t{probes} + kCounters) * sizeof(uint64_t)) {
  const UniqueFd map = make_bpf_map(BPF_MAP_TYPE_ARRAY, bytes_, 1, BPF_F_MMAPABLE);
  if (!map) fail_errno("make", "the counters of uprobes");
  BpfAssembler program;
  program.copy(kTrapRegisters, BPF_REG_1);
  program.load_word(kSharedWords, map.get(), BPF_PSEUDO_MAP_VALUE);
  count_hit(program, first_key, probes, recorded);
  if (outputs.table) {
    complete_key(program, outputs.machine);
    count_repeat(program, outputs.table.get());
  }
  write_record(program, outputs.records.get());
  if (outputs.table) expect_repeats(program, outputs.table.get());
  program_ = program.load();
  if (!program_) fail_errno("load", "the BPF program of uprobes");
  void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, map.get(), 0);
  if (memory == MAP_FAILED) fail_errno("map", "the counters of uprobes");
  words_ = static_cast<uint64_t*>(memory);
  words_[kPeriod] = 1;
}

BpfCounter::~BpfCounter() {
  munmap(words_, bytes_);
}

UniqueFd BpfCounter::attach(int file, pid_t pid, std::span<const uint64_t> offsets,
                            std::span<const uint64_t> cookies) const {
  return link_uprobes(program_.get(), fmt::format("/proc/self/fd/{}", file), pid, offsets, cookies);
}

}  // namespace op
