#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/addresses.h"
#include "libop/base/files/files.h"

namespace op {

struct Instruction {
  LinkAddress address;
  uint32_t size = 0;
  std::string text;  // as `objdump -d --no-show-raw-insn` prints it after the tab; safe to print
};

// The instructions of one range, and what objdump prints around them.
struct Listing {
  std::string format;     // "elf64-x86-64"
  std::string section;    // ".text"
  std::string label;      // objdump's name for the first address; empty if no symbol starts there
  int label_digits = 16;  // the width of the address before the label
  int address_width = 8;  // and of the one before each instruction
  std::vector<Instruction> instructions;
};

struct DisassemblyOptions {
  std::string target_options;  // as for objdump -M: "intel,addr64"
  bool demangle = false;       // the names of branch targets, as objdump -C does
};

// Disassembles parts of one ELF file. libbfd and libopcodes keep global state, so only one thread
// of a process may use anything in this header.
class Disassembler {
 public:
  // `debug_file`, if not empty, gives more names for branch targets. Throws Error if `file` cannot
  // be read, or is for a processor that this build of libopcodes does not know.
  Disassembler(const Path& file, const Path& debug_file, const DisassemblyOptions& options);
  ~Disassembler();

  // No instructions if the file holds no code at `begin`. The range ends with its section.
  Listing disassemble(LinkAddress begin, uint64_t size);

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Code that is in no file, such as a JIT's, which ran at `address`. `architecture` is as uname
// prints it. Throws Error if libopcodes does not know it.
Listing disassemble_bytes(std::string_view code, LinkAddress address, std::string_view architecture,
                          const DisassemblyOptions& options);

}  // namespace op
