#include "daemon/runtimes/python/layout.h"

#include "libop/base/byte_reader.h"

namespace op::python {
namespace {

constexpr Layout kPython39{.linking = Linking::frame_objects,
                           .line_format = LineFormat::lnotab,
                           .runtime = {.first_interpreter = 32, .gil = 352},
                           .interpreter = {.first_thread = 8},
                           .thread = {.pthread = 176, .frame = 24},
                           .frame = {.previous = 24, .code = 32, .instruction = 104},
                           .code = {.file = 104, .name = 112, .line_table = 120, .first_line = 40},
                           .string = {.ascii_text = 48, .other_text = 72}};

constexpr Layout kPython310{.linking = Linking::frame_objects,
                            .line_format = LineFormat::ranges,
                            .runtime = {.first_interpreter = 32, .gil = 352},
                            .interpreter = {.first_thread = 8},
                            .thread = {.pthread = 176, .frame = 24, .c_frame = 48},
                            .c_frame = {.previous = 8},
                            .frame = {.previous = 24, .code = 32, .instruction = 96},
                            .code = {.file = 104, .name = 112, .line_table = 120, .first_line = 40},
                            .string = {.ascii_text = 48, .other_text = 72}};

constexpr Layout kPython311{
    .linking = Linking::c_frames,
    .runtime = {.first_interpreter = 40, .gil = 360},
    .interpreter = {.first_thread = 16},
    .thread = {.pthread = 152, .native_id = 160, .c_frame = 56},
    .c_frame = {.frame = 8, .previous = 16},
    .frame = {.previous = 48, .code = 32, .instruction = 56},
    .code = {.file = 112, .name = 128, .line_table = 136, .first_line = 72, .instructions = 184},
    .string = {.ascii_text = 48, .other_text = 72}};

constexpr uint32_t kCodeVersion = 92;  // 3.12 to 3.14; the published table lacks it

constexpr Layout kPython312{.runtime = {.first_interpreter = 40},
                            .interpreter = {.first_thread = 72, .gil_pointer = 384},
                            .thread = {.pthread = 136, .native_id = 144, .c_frame = 56},
                            .c_frame = {.frame = 0},
                            .frame = {.previous = 8, .code = 0, .instruction = 56, .owner = 70},
                            .code = {.file = 112,
                                     .name = 128,
                                     .line_table = 136,
                                     .first_line = 68,
                                     .version = kCodeVersion,
                                     .instructions = 192}};

// The published table is made of words. Each version has its sections at other indexes.
struct PublishedSections {
  unsigned minor;
  size_t gil_pointer, thread, frame, code;
};
constexpr PublishedSections kPublishedSections[] = {{13, 14, 19, 28, 34}, {14, 15, 22, 31, 39}};

uint64_t published_word(std::string_view runtime, size_t index) {
  ByteReader reader(runtime);
  reader.skip(index * sizeof(uint64_t));
  return reader.u64();
}

bool is_published(std::string_view runtime) {
  return runtime.starts_with("xdebugpy") && runtime.size() >= kPublishedBytes;
}

}  // namespace

std::optional<Layout> known_layout(unsigned minor) {
  constexpr Layout kFromPython39[] = {kPython39, kPython310, kPython311, kPython312};
  if (minor < 9 || minor - 9 >= std::size(kFromPython39)) return std::nullopt;
  return kFromPython39[minor - 9];
}

bool is_free_threaded(std::string_view runtime) {
  return is_published(runtime) && published_word(runtime, 2) != 0;
}

std::optional<Layout> published_layout(unsigned minor, std::string_view runtime) {
  if (!is_published(runtime) || is_free_threaded(runtime)) return std::nullopt;
  const auto at = [&](size_t index) {
    return static_cast<uint32_t>(published_word(runtime, index));
  };
  for (const auto& [known, gil_pointer, thread, frame, code] : kPublishedSections) {
    if (known != minor) continue;
    return Layout{
        .runtime = {.first_interpreter = at(5)},
        .interpreter = {.next = at(8), .first_thread = at(9), .gil_pointer = at(gil_pointer)},
        .thread = {.next = at(thread + 2),
                   .pthread = at(thread + 5),
                   .native_id = at(thread + 6),
                   .frame = at(thread + 4)},
        .frame = {.previous = at(frame + 1),
                  .code = at(frame + 2),
                  .instruction = at(frame + 3),
                  .owner = at(frame + 5)},
        .code = {.file = at(code + 1),
                 .name = at(code + 3),
                 .line_table = at(code + 4),
                 .first_line = at(code + 5),
                 .version = kCodeVersion,
                 .instructions = at(code + 9)}};
  }
  return std::nullopt;
}

}  // namespace op::python
