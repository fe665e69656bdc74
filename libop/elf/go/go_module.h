#pragma once

#include <cstdint>
#include <optional>

#include "libop/elf/loaded_bytes.h"

namespace op {

// By the release of Go that first wrote it.
enum class GoFormat : uint8_t { go1_2, go1_16, go1_18, go1_20 };

// Where the parts of a binary's Go table are. Before Go 1.16 all offsets count from its header.
struct GoModule {
  GoFormat format = GoFormat::go1_2;
  uint8_t instruction_bytes = 1;  // the unit of address steps
  uint64_t function_count = 0;
  LinkAddress index;    // pairs of an entry address and a record's offset, then the code's end
  LinkAddress records;  // one for each function
  LinkAddress function_names;
  LinkAddress file_numbers;
  LinkAddress file_names;
  LinkAddress value_tables;  // each gives a number for every instruction of a function
  // From Go 1.18 entry addresses and the places of inline trees are offsets from these.
  LinkAddress text;
  LinkAddress function_data;  // 0 if unknown
};

// Whether Go's linker had a part in it. Reads nothing unless the section table is gone.
bool is_go_binary(const ElfFile& file);

std::optional<GoModule> find_go_module(LoadedBytes& memory);

}  // namespace op
