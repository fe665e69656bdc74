#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Where a 64-bit CPython keeps what a walk needs. Each number is an offset in one of its
// structures.
namespace op::python {

// How a thread's frames are linked, and matched with native calls of the interpreter's loop.
enum class Linking : uint8_t {
  frame_objects,  // 3.9, 3.10: each frame has a native call of its own
  c_frames,      // 3.11: each native call has a record on the stack, which points to its last frame
  entry_frames,  // from 3.12: each native call links a frame that lies on the stack
};

enum class LineFormat : uint8_t { lnotab, ranges, locations };  // 3.9, 3.10, from 3.11

inline constexpr uint32_t kAbsent = UINT32_MAX;

struct Layout {
  Linking linking = Linking::entry_frames;
  LineFormat line_format = LineFormat::locations;
  struct {
    uint32_t first_interpreter = 0;
    uint32_t gil = kAbsent;  // itself, while there was only one
  } runtime;
  struct {
    uint32_t next = 0;
    uint32_t first_thread = 0;
    uint32_t gil_pointer = kAbsent;
  } interpreter;
  struct {
    uint32_t next = 8;
    uint32_t pthread = 0;
    uint32_t native_id = kAbsent;
    uint32_t frame = kAbsent;  // otherwise its C frame has it
    uint32_t c_frame = kAbsent;
  } thread;
  struct {
    uint32_t frame = kAbsent;
    uint32_t previous = kAbsent;
  } c_frame;
  struct {
    uint32_t previous = 0;
    uint32_t code = 0;
    uint32_t instruction = 0;  // a pointer, or in a frame object an index
    uint32_t owner = kAbsent;
  } frame;
  struct {
    uint32_t file = 0;
    uint32_t name = 0;  // the qualified one, except with frame objects
    uint32_t line_table = 0;
    uint32_t first_line = 0;
    uint32_t version = kAbsent;  // a number that no other code object gets
    uint32_t instructions = kAbsent;
  } code;
  struct {
    uint32_t ascii_text = 40;
    uint32_t other_text = 56;
  } string;
};

// For the versions before 3.13, from their headers.
std::optional<Layout> known_layout(unsigned minor);

// From 3.13 on, _PyRuntime begins with a table of offsets, and this much of it is enough.
inline constexpr size_t kPublishedBytes = 1024;
bool is_free_threaded(std::string_view runtime);
std::optional<Layout> published_layout(unsigned minor, std::string_view runtime);

}  // namespace op::python
