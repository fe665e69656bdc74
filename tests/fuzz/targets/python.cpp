// For python_frames, an input is a minor version in one byte, and then a process's memory, which
// starts with _PyRuntime. For python_source it is a source file.
#include <cstring>

#include "daemon/runtimes/python/frame_reader.h"
#include "daemon/runtimes/python/outline.h"
#include "libop/base/byte_reader.h"
#include "tests/fuzz/targets/targets.h"

namespace op::fuzz {
namespace {

using python::kAbsent;
using python::Layout;
using python::Linking;

constexpr int32_t kPythonTid = 7;
constexpr size_t kMostPythonFrames = 64;

// It lies at address 0, so that small numbers are pointers.
class InputMemory final : public python::Memory {
 public:
  explicit InputMemory(std::string_view bytes) : bytes_(bytes) {}

  size_t read(std::span<const python::Extent> extents, char* out) override {
    size_t done = 0;
    for (const auto& [address, size] : extents) {
      if (address >= bytes_.size()) break;
      std::memset(out + done, 0, size);
      bytes_.copy(out + done, size, address);
      done += size;
    }
    total_ += done + 1;
    require(total_ < 64 << 20, "a walk reads a bounded amount");
    return done;
  }

 private:
  std::string_view bytes_;
  size_t total_ = 0;
};

std::optional<Layout> python_layout(unsigned minor, std::string_view memory) {
  const std::optional<Layout> known = python::known_layout(minor);
  return known ? known : python::published_layout(minor, memory);
}

bool parse_python_frames(std::string_view input) {
  ByteReader parts(input);
  const unsigned minor = parts.u8();
  const std::optional<Layout> layout = python_layout(minor, parts.rest());
  if (!layout) return false;
  python::FrameReader reader(*layout, 0, kMostPythonFrames, {});
  InputMemory memory(parts.rest());
  bool has_frames = false;
  for (int pass = 0; pass < 2; ++pass) {  // the second finds the caches filled
    const InterpretedStack stack = reader.read(memory, kPythonTid);
    size_t in_runs = 0;
    for (const InterpretedStack::Run& run : stack.runs) in_runs += run.frames;
    require(in_runs == stack.frames.size() && in_runs <= kMostPythonFrames, "runs hold the frames");
    require(stack.doubt == nullptr || in_runs == 0, "a doubt comes without frames");
    for (const auto& [function, place] : stack.frames) {
      require(find_saved_symbol(function->identify(), place) != nullptr, "a frame has a name");
    }
    has_frames = in_runs != 0;
  }
  return has_frames;
}

// A thread in a function that has called itself.
std::string python_memory(unsigned minor) {
  enum : uint64_t { kInterpreter = 1024, kThread = 1536, kPthread = 1792, kCFrame = 2688 };
  enum : uint64_t { kFrame = 2816, kCode = 3328, kType = 3584, kName = 3712, kTable = 3840 };
  std::string memory(4096, '\0');
  const auto put = [&](uint64_t base, uint32_t offset, const auto& value) {
    if (offset != kAbsent) std::memcpy(memory.data() + base + offset, &value, sizeof(value));
  };
  if (minor == 13) {
    put(0, 0, "xdebugpy");
    const std::pair<uint32_t, uint64_t> published[] = {
        {5, 900},  {8, 0},    {9, 8},    {14, 16}, {21, 8},  {23, 72},
        {24, 152}, {25, 160}, {29, 8},   {30, 0},  {31, 56}, {33, 70},
        {35, 112}, {37, 128}, {38, 136}, {39, 68}, {43, 200}};
    for (const auto& [index, offset] : published) put(0, 8 * index, offset);
  }
  const Layout at = python_layout(minor, memory).value();
  put(0, at.runtime.first_interpreter, kInterpreter);
  put(kInterpreter, at.interpreter.first_thread, kThread);
  put(kThread, at.thread.pthread, kPthread);
  for (const uint32_t offset : {0x20, 0x30}) put(kPthread, offset, kPythonTid);
  put(kThread, at.thread.frame, kFrame);
  put(kThread, at.thread.c_frame, kCFrame);
  put(kCFrame, at.c_frame.frame, kFrame);
  put(kCFrame, at.c_frame.previous, kCFrame + 32);
  for (const uint64_t frame : {kFrame + 0, kFrame + 128}) {
    put(frame, at.frame.code, kCode);
    if (at.code.instructions != kAbsent)
      put(frame, at.frame.instruction, kCode + at.code.instructions);
  }
  put(kFrame, at.frame.previous, kFrame + 128);
  if (at.linking == Linking::entry_frames) put(kFrame + 128, at.frame.previous, kFrame + 256);
  put(kFrame + 256, at.frame.owner, uint8_t{3});
  put(kCode, 8, kType);
  put(kType, 24, kType + 32);
  put(kType, 32, "code");
  put(kCode, at.code.file, kName);
  put(kCode, at.code.name, kName);
  put(kCode, at.code.line_table, kTable);
  put(kName, 16, uint64_t{4});
  put(kName, 32, uint8_t{0x64});
  put(kName, at.string.ascii_text, "name");
  put(kTable, 16, uint64_t{6});
  put(kTable, 32, "\xd8\x01\x02\xe8\x45\x01");
  return static_cast<char>(minor) + memory;
}

Inputs python_frames_seeds() {
  return {python_memory(9), python_memory(10), python_memory(11), python_memory(12),
          python_memory(13)};
}

bool parse_python_source(std::string_view input) {
  const python::Outline outline(input);
  bool has_method = false;
  for (uint32_t line = 0; line < 16; ++line) {
    for (const std::string_view name : {"f", "<lambda>"}) {
      const std::string qualified = outline.qualify(name, line);
      require(qualified.ends_with(name), "a name is only added to");
      has_method |= qualified != name;
    }
  }
  return has_method;
}

Inputs python_source_seeds() {
  return {
      "class A(B):\n  '''\n'''\n  @c(\n  )\n  async def f(): # (\n    return \\\n lambda: "
      "\"\\\"\"\n"};
}

}  // namespace

const Target kPythonFrames{"python_frames", parse_python_frames, python_frames_seeds};
const Target kPythonSource{"python_source", parse_python_source, python_source_seeds};

}  // namespace op::fuzz
