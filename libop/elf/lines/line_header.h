#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace op {

// Decompressed and relocated.
struct LineSections {
  std::string_view lines;         // .debug_line
  std::string_view line_strings;  // .debug_line_str
  std::string_view strings;       // .debug_str
  bool big_endian = false;
};

struct LineFile {
  std::string_view name;       // empty: no file has this number
  std::string_view directory;  // empty: the compiler's own
  std::string_view md5;        // of its contents; clang records it, and gcc does not
};

// What precedes a unit's line program, in DWARF 2 to 5. It points into the sections.
struct LineHeader {
  uint8_t instruction_bytes = 1;
  bool starts_as_statement = true;
  int8_t line_base = 0;
  uint8_t line_range = 1;
  uint8_t first_special_opcode = 1;
  std::string_view operand_counts;  // of the standard opcodes, from 1
  std::vector<LineFile> files;      // by number
  std::string_view program;
};

// Nothing if it is damaged.
std::optional<LineHeader> read_line_header(const LineSections& sections, uint64_t offset);

}  // namespace op
