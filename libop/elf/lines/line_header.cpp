#include "libop/elf/lines/line_header.h"

#include <dwarf.h>

#include "libop/elf/field_reader.h"

namespace op {
namespace {

constexpr size_t kMaxLineFiles = 1 << 20;
constexpr size_t kMaxLinePathBytes = 4096;

// Reads the tables of directories and files.
class FileTableReader {
 public:
  FileTableReader(const LineSections& sections, FieldReader& reader, size_t offset_bytes)
      : sections_(sections), reader_(reader), offset_bytes_(offset_bytes) {}

  bool read_before_dwarf5(std::vector<LineFile>& files) {
    directories_.emplace_back();
    for (std::string_view name; !(name = reader_.c_string()).empty();) {
      if (directories_.size() == kMaxLineFiles) return false;
      directories_.push_back({name});
    }
    files.emplace_back();  // they count from 1
    for (std::string_view name; !(name = reader_.c_string()).empty();) {
      if (files.size() == kMaxLineFiles) return false;
      files.push_back({name, directory(reader_.uleb128())});
      reader_.uleb128();  // time
      reader_.uleb128();  // size
    }
    return reader_.ok();
  }

  bool read_dwarf5(std::vector<LineFile>& files) {
    return read_entries(directories_) && read_entries(files);
  }

 private:
  struct Value {
    std::string_view bytes;
    uint64_t number = 0;
  };

  std::string_view directory(uint64_t number) const {
    return number < directories_.size() ? directories_[number].name : std::string_view();
  }

  std::optional<Value> read_value(uint64_t form) {
    switch (form) {
      case DW_FORM_string:
        return Value{reader_.c_string()};
      case DW_FORM_line_strp:
      case DW_FORM_strp:
        return Value{string_at(form == DW_FORM_strp ? sections_.strings : sections_.line_strings,
                               reader_.number(offset_bytes_), kMaxLinePathBytes)};
      case DW_FORM_udata:
        return Value{.number = reader_.uleb128()};
      case DW_FORM_data1:
        return Value{.number = reader_.number(1)};
      case DW_FORM_data2:
        return Value{.number = reader_.number(2)};
      case DW_FORM_data4:
        return Value{.number = reader_.number(4)};
      case DW_FORM_data8:
        return Value{.number = reader_.number(8)};
      case DW_FORM_data16:
        return Value{reader_.bytes(16)};
      case DW_FORM_block:
        return Value{reader_.bytes(reader_.uleb128())};
      default:
        return std::nullopt;
    }
  }

  bool read_entries(std::vector<LineFile>& entries) {
    struct Column {
      uint64_t content;  // DW_LNCT_*
      uint64_t form;
    };
    std::vector<Column> columns(reader_.u8());
    for (Column& column : columns) column = {reader_.uleb128(), reader_.uleb128()};
    const uint64_t count = reader_.uleb128();
    if (count > std::min(kMaxLineFiles, reader_.remaining())) return false;
    entries.resize(count);
    for (LineFile& entry : entries) {
      for (const Column& column : columns) {
        const std::optional<Value> value = read_value(column.form);
        if (!value || !reader_.ok()) return false;
        if (column.content == DW_LNCT_path) entry.name = value->bytes;
        if (column.content == DW_LNCT_directory_index) entry.directory = directory(value->number);
        if (column.content == DW_LNCT_MD5) entry.md5 = value->bytes;
      }
    }
    return reader_.ok();
  }

  const LineSections& sections_;
  FieldReader& reader_;
  size_t offset_bytes_;
  std::vector<LineFile> directories_;
};

}  // namespace

std::optional<LineHeader> read_line_header(const LineSections& sections, uint64_t offset) {
  FieldReader section(sections.lines, sections.big_endian);
  section.skip(offset);
  const uint64_t short_length = section.number(4);
  const size_t offset_bytes = short_length == 0xffffffff ? 8 : 4;
  FieldReader unit(section.bytes(offset_bytes == 8 ? section.number(8) : short_length),
                   sections.big_endian);
  const uint64_t version = unit.number(2);
  if (version < 2 || version > 5) return std::nullopt;
  if (version == 5) unit.skip(2);  // the sizes of an address and of a segment selector
  FieldReader reader(unit.bytes(unit.number(offset_bytes)), sections.big_endian);

  LineHeader header{.program = unit.rest()};
  header.instruction_bytes = reader.u8();
  if (version >= 4) reader.skip(1);  // operations per instruction, for VLIW machines
  header.starts_as_statement = reader.u8() != 0;
  header.line_base = reader.read<int8_t>();
  header.line_range = reader.u8();
  header.first_special_opcode = reader.u8();
  if (header.line_range == 0 || header.first_special_opcode == 0) return std::nullopt;
  header.operand_counts = reader.bytes(header.first_special_opcode - 1U);
  FileTableReader tables(sections, reader, offset_bytes);
  if (version == 5 ? tables.read_dwarf5(header.files) : tables.read_before_dwarf5(header.files)) {
    return header;
  }
  return std::nullopt;
}

}  // namespace op
