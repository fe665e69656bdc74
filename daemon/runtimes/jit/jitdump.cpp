#include "daemon/runtimes/jit/jitdump.h"

#include <algorithm>

#include "libop/base/byte_reader.h"
#include "libop/base/text.h"

namespace op {
namespace {

constexpr uint32_t kJitdumpMagic = 0x4a695444;
constexpr uint64_t kArchTimestampFlag = 1;
constexpr uint32_t kV8Padding = 0xdeadbeef;
constexpr size_t kMaxSavedCodeBytes = 1 << 20;
constexpr size_t kMaxLineTableBytes = 1 << 20;
constexpr size_t kMaxWaitingLineTables = 4096;

struct JitFileHeader {
  uint32_t magic, version, total_size, machine, padding, pid;
  uint64_t time_ns, flags;
};
enum class JitRecordType : uint32_t { load = 0, move = 1, debug_info = 2 };
struct JitRecordHeader {
  JitRecordType type;
  uint32_t total_size;
  uint64_t time_ns;
};
struct JitLoad {  // then the name, a NUL and the code
  uint32_t pid, tid;
  uint64_t vma, address, size, index;
};
struct JitMove {
  uint32_t pid, tid;
  uint64_t vma, old_address, new_address, size, index;
};

// A load or a move.
struct CodeEvent {
  uint64_t time_ns;
  uint64_t index;
  JitCode code;
  std::optional<RuntimeAddress> vacated;
  bool is_move;
};

// The script in V8's "JS:*name /path/of/script.js:4:21"; empty if there is none.
std::string_view script_of(std::string_view function) {
  const size_t blank = std::min(function.find(" /"), function.find(" file://"));
  if (blank == std::string_view::npos) return {};
  function.remove_prefix(blank + 1);
  function = function.substr(0, function.rfind(':'));
  return function.substr(0, function.rfind(':'));
}

// Node.js 20 writes a script's path with rubbish, NULs included, in place of its first 16 bytes.
std::string_view read_file_name(ByteReader& reader, std::string_view script) {
  constexpr size_t kSpoiledBytes = 16;
  const std::string_view field = reader.rest().substr(0, script.size());
  const std::string_view intact = script.substr(std::min(kSpoiledBytes, script.size()));
  if (script.empty() || !reader.rest().substr(field.size()).starts_with('\0') ||
      !field.ends_with(intact) || printable(field) == field) {
    return reader.c_string();
  }
  reader.skip(script.size() + 1);
  return script;
}

}  // namespace

Jitdump::Jitdump(FileWindow& file, std::string_view path, const JitView& view)
    : file_(file), view_(view) {
  ByteReader reader(file.at(0, sizeof(JitFileHeader)));
  const auto header = reader.read<JitFileHeader>();
  if (!reader.ok()) return;
  sound_ = header.magic == kJitdumpMagic && header.total_size >= sizeof(header);
  if (!sound_) return;
  first_record_ = header.total_size;
  // The CPU's own counter cannot be compared with the times of samples.
  has_times_ = (header.flags & kArchTimestampFlag) == 0;
  is_v8_ = header.padding == kV8Padding;
  // LLVM leaves no mark in the file, but always makes it a folder of this name.
  is_llvm_ = path.find("/llvm-IR-jit-") != std::string_view::npos;
  opener_pid_ = header.pid;
}

// `pid` and `tid` are those of the record's writer. LLVM goes on giving the parent's pid in a
// child.
bool Jitdump::holds_for_view(uint32_t pid, uint32_t tid, uint64_t time_ns,
                             RuntimeAddress address) const {
  const auto viewer = static_cast<uint32_t>(view_.inner_pid);
  if (viewer == 0 || pid == viewer || tid == viewer) return true;
  if (view_.shared != nullptr && view_.shared->contains(address)) return true;
  const bool is_the_openers = pid == opener_pid_ || pid == 0;
  if (view_.inherited != nullptr) return is_the_openers && time_ns <= view_.inherited->fork_ns;
  return is_the_openers || opener_pid_ != viewer;
}

// The result is scan()'s.
template <typename Visitor>
uint64_t Jitdump::visit_code(CodeHistory& history, Visitor visitor) {
  if (first_record_ == 0) return 0;
  absl::flat_hash_map<uint64_t, uint64_t> lines_for_address;  // they come before their code
  uint64_t latest_ns = 0;
  for (uint64_t position = first_record_; position < file_.size() && history.count_record();) {
    const std::string_view start = file_.at(position, sizeof(JitRecordHeader) + sizeof(JitMove));
    const auto header = ByteReader(start).read<JitRecordHeader>();
    if (header.total_size < sizeof(header) || header.total_size > file_.size() - position) {
      return latest_ns;
    }
    latest_ns = has_times_ ? header.time_ns : 0;
    ByteReader body(start.substr(0, header.total_size).substr(sizeof(header)));
    ByteReader writer(body.rest());  // a load and a move start alike
    const uint32_t pid = writer.u32();
    const uint32_t tid = writer.u32();
    std::optional<CodeEvent> event;
    if (header.type == JitRecordType::debug_info) {
      if (lines_for_address.size() >= kMaxWaitingLineTables) lines_for_address.clear();
      lines_for_address[body.u64()] = position;
    } else if (header.type == JitRecordType::load) {
      const auto load = body.read<JitLoad>();
      const auto lines = lines_for_address.extract(load.address);
      const RuntimeAddress address(load.address);
      // libopagent's way to say that code is gone.
      const bool is_unload = load.size == 0 && body.rest().starts_with('\0');
      event = {latest_ns,
               load.index,
               {address, load.size, position, lines ? lines.mapped() : 0},
               is_unload ? std::optional(address) : std::nullopt,
               false};
    } else if (header.type == JitRecordType::move) {
      const auto move = body.read<JitMove>();
      event = {latest_ns,
               move.index,
               {RuntimeAddress(move.new_address), move.size},
               RuntimeAddress(move.old_address),
               true};
    }
    if (event && body.ok() && holds_for_view(pid, tid, latest_ns, event->code.start))
      visitor(*event);
    position += header.total_size;
  }
  return kEndOfTime;
}

uint64_t Jitdump::scan(CodeHistory& history) {
  absl::flat_hash_map<uint64_t, std::vector<size_t>> moved;  // from the runtime's index to ours
  const uint64_t known_until_ns = visit_code(history, [&](const CodeEvent& event) {
    if (event.vacated) history.remove(event.time_ns, *event.vacated);
    const size_t next = history.codes().size();
    history.place(event.time_ns, event.code);
    if (event.is_move && history.codes().size() > next) moved[event.index].push_back(next);
  });
  if (!moved.empty() && !history.overwhelmed()) describe_moved_code(history, moved);
  return known_until_ns;
}

// A second pass, because the first keeps nothing about code that was not sampled where it began.
void Jitdump::describe_moved_code(CodeHistory& history,
                                  const absl::flat_hash_map<uint64_t, std::vector<size_t>>& moved) {
  absl::flat_hash_map<uint64_t, JitCode> loads;
  visit_code(history, [&](const CodeEvent& event) {
    if (!event.is_move && moved.contains(event.index)) loads[event.index] = event.code;
  });
  for (const auto& [index, load] : loads) {
    for (const size_t i : moved.at(index)) {
      history.codes()[i].record = load.record;
      history.codes()[i].lines_record = load.lines_record;
    }
  }
}

std::optional<SavedSymbol> Jitdump::read_symbol(const JitCode& code, bool with_bytes) {
  constexpr size_t kFixedBytes = sizeof(JitRecordHeader) + sizeof(JitLoad);
  ByteReader reader(file_.at(code.record, kFixedBytes + kMaxJitNameBytes));
  const auto header = reader.read<JitRecordHeader>();
  const auto load = reader.read<JitLoad>();
  if (!reader.ok() || code.record == 0 || header.type != JitRecordType::load ||
      header.total_size < kFixedBytes || load.size != code.size) {
    return std::nullopt;
  }
  const size_t variable_bytes = header.total_size - kFixedBytes;
  std::string_view name = reader.rest().substr(0, variable_bytes);
  const size_t name_end = name.find('\0');
  name = name.substr(0, name_end);
  if (name.empty()) return std::nullopt;

  SavedSymbol symbol{
      .size = load.size, .name = std::string(name), .address = RuntimeAddress(load.address)};
  if (with_bytes && name_end != std::string_view::npos && load.size <= kMaxSavedCodeBytes &&
      load.size < variable_bytes - name_end) {
    symbol.code = file_.at(code.record + kFixedBytes + name_end + 1, load.size);
  }
  if (code.lines_record != 0) symbol.lines = read_lines(code.lines_record, symbol);
  return symbol;
}

std::vector<SavedLine> Jitdump::read_lines(uint64_t position, const SavedSymbol& symbol) {
  const auto header =
      ByteReader(file_.at(position, sizeof(JitRecordHeader))).read<JitRecordHeader>();
  ByteReader reader(file_.at(position, std::min<size_t>(header.total_size, kMaxLineTableBytes)));
  reader.skip(sizeof(header) + sizeof(uint64_t));
  // V8 and LLVM add the size of the ELF header that `perf inject` puts before the code.
  const uint64_t start = symbol.address.value + (is_v8_ || is_llvm_ ? 0x40 : 0);
  const std::string_view script = is_v8_ ? script_of(symbol.name) : "";
  std::vector<SavedLine> lines;
  std::string_view file;
  size_t name_bytes = 0;
  for (uint64_t left = reader.u64(); left > 0; --left) {
    const uint64_t offset = reader.u64() - start;
    const uint32_t line = reader.u32();
    reader.skip(sizeof(uint32_t));
    // perf's shorthand for the same file as before.
    if (const std::string_view name = read_file_name(reader, script); name != "\xff") file = name;
    if (file.starts_with("file:///")) file.remove_prefix(std::string_view("file://").size());
    name_bytes += file.size();
    // Another script's spoiled path, after which the entries cannot be told apart.
    if (is_v8_ && (offset > symbol.size || printable(file) != file)) return {};
    // Part of a table would stretch its last line over the rest of the code.
    if (!reader.ok() || name_bytes > kMaxLineTableBytes) return {};
    if (offset < symbol.size)
      lines.push_back({static_cast<uint32_t>(offset), line, std::string(file)});
  }
  std::stable_sort(lines.begin(), lines.end(),
                   [](const SavedLine& a, const SavedLine& b) { return a.offset < b.offset; });
  return lines;
}

}  // namespace op
