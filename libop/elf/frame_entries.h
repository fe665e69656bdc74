#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "libop/elf/elf_file.h"
#include "libop/elf/field_reader.h"
#include "libop/elf/lazy_bytes.h"

namespace op {

// Reads a piece of an unwind table, whose addresses may count from their own position.
class FrameFieldReader : public FieldReader {
 public:
  FrameFieldReader(const ElfFile& file, std::string_view bytes, LinkAddress start)
      : FieldReader(bytes, file.is_big_endian()),
        wide_(file.is_64_bit()),
        end_(start + bytes.size()) {}

  // `encoding` is made of DW_EH_PE_* values.
  uint64_t pointer(uint8_t encoding);

 private:
  bool wide_;
  LinkAddress end_;
};

// What many functions share: a CIE.
struct CommonEntry {
  uint64_t code_alignment = 0;
  int64_t data_alignment = 0;
  uint64_t return_column = 0;
  uint8_t address_encoding = 0;
  bool has_augmentation = false;
  bool is_signal_frame = false;
  FrameFieldReader instructions;
};

// One function, or a part of one: an FDE. It is valid until its table is used again.
struct FunctionEntry {
  AddressRange range;
  const CommonEntry* common;
  FrameFieldReader instructions;
};

// The entries of .eh_frame or .debug_frame, for one thread at a time. Where the linker made an
// index, only the entries that are asked for are read.
class FrameEntries {
 public:
  // `file` must outlive it. A table of more than `limit` bytes is empty.
  static FrameEntries eh_frame(const ElfFile& file, uint64_t limit);
  static FrameEntries debug_frame(const ElfFile& file, uint64_t limit);

  std::optional<FunctionEntry> find(LinkAddress address);

  // The code that each entry describes, by address. Stripping leaves those of .eh_frame.
  std::vector<AddressRange> ranges();

 private:
  struct Entry {
    uint64_t next = 0;               // the offset of the entry after it
    std::optional<uint64_t> common;  // that of its common entry, unless it is one
    FrameFieldReader body;
  };
  struct Listed {
    AddressRange range;
    uint64_t offset = 0;
  };

  FrameEntries(const ElfFile& file, bool is_eh_frame) : file_(&file), is_eh_frame_(is_eh_frame) {}
  void open_index(LinkAddress address, uint64_t limit);
  std::optional<Entry> entry_at(uint64_t offset);
  const CommonEntry* common_at(uint64_t offset);
  std::optional<FunctionEntry> as_function(Entry entry);
  std::vector<Listed> list();
  uint64_t search_index(LinkAddress address);
  std::optional<uint64_t> search_list(LinkAddress address);

  const ElfFile* file_;
  bool is_eh_frame_;
  LinkAddress address_;
  LazyBytes table_;
  LinkAddress index_address_;
  LazyBytes index_;                                         // the rows of .eh_frame_hdr
  std::optional<std::vector<Listed>> listed_;               // only for want of those
  std::map<uint64_t, std::optional<CommonEntry>> commons_;  // by offset
};

}  // namespace op
