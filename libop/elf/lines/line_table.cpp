#include "libop/elf/lines/line_table.h"

#include <dwarf.h>

#include <algorithm>

#include "libop/elf/field_reader.h"

namespace op {
namespace {

// DWARF's state machine for lines, without the registers that no report shows.
class LineMachine {
 public:
  LineMachine(const LineHeader& header, bool big_endian, uint64_t position, const LineRow& row)
      : header_(header),
        big_endian_(big_endian),
        reader_(header.program.substr(position), big_endian),
        row_(row) {}

  const LineRow& row() const { return row_; }
  uint64_t position() const { return header_.program.size() - reader_.remaining(); }

  // Runs up to the next row. False at the end of the program.
  bool next() {
    if (row_.ends_sequence) row_ = {.is_statement = header_.starts_as_statement};
    while (reader_.remaining() > 0) {
      const uint8_t opcode = reader_.u8();
      if (opcode >= header_.first_special_opcode) {
        const unsigned step = opcode - header_.first_special_opcode;
        advance(step / header_.line_range);
        row_.line += header_.line_base + step % header_.line_range;
        return true;
      }
      if (run_standard(opcode)) return true;
    }
    return false;
  }

 private:
  void advance(uint64_t instructions) {
    row_.address.value += instructions * header_.instruction_bytes;
  }

  // Each gives whether the opcode makes a row.
  bool run_standard(uint8_t opcode) {
    switch (opcode) {
      case 0:
        return run_extended();
      case DW_LNS_copy:
        return true;
      case DW_LNS_advance_pc:
        advance(reader_.uleb128());
        break;
      case DW_LNS_advance_line:
        row_.line += static_cast<uint32_t>(reader_.sleb128());
        break;
      case DW_LNS_set_file:
        row_.file = static_cast<uint32_t>(reader_.uleb128());
        break;
      case DW_LNS_negate_stmt:
        row_.is_statement = !row_.is_statement;
        break;
      case DW_LNS_const_add_pc:
        advance((255U - header_.first_special_opcode) / header_.line_range);
        break;
      case DW_LNS_fixed_advance_pc:
        row_.address.value += reader_.number(2);
        break;
      default:
        for (auto left = static_cast<uint8_t>(header_.operand_counts[opcode - 1]); left > 0;
             --left) {
          reader_.uleb128();
        }
    }
    return false;
  }

  bool run_extended() {
    FieldReader operation(reader_.bytes(reader_.uleb128()), big_endian_);
    const uint8_t opcode = operation.u8();
    if (opcode == DW_LNE_set_address) {
      row_.address = LinkAddress(operation.number(std::min<size_t>(operation.remaining(), 8)));
    }
    row_.ends_sequence = opcode == DW_LNE_end_sequence;
    return row_.ends_sequence;
  }

  const LineHeader& header_;
  bool big_endian_;
  FieldReader reader_;
  LineRow row_;
};

}  // namespace

LineTable::LineTable(const LineSections& sections, uint64_t offset,
                     const std::function<bool(LinkAddress)>& is_code)
    : header_(read_line_header(sections, offset).value_or(LineHeader())),
      big_endian_(sections.big_endian) {
  constexpr uint64_t kCheckpointBytes = 128;
  size_t first = 0;  // the first checkpoint of the sequence under way
  const auto end_sequence = [&](LinkAddress end) {
    if (first < checkpoints_.size() && is_code(checkpoints_[first].row.address)) {
      sequence_ranges_.add({checkpoints_[first].row.address, end},
                           static_cast<uint32_t>(sequences_.size()));
      sequences_.push_back({first, checkpoints_.size()});
      first = checkpoints_.size();
    }
    checkpoints_.resize(first);
  };
  LinkAddress last;
  for (LineMachine machine(header_, big_endian_, 0, {.ends_sequence = true}); machine.next();) {
    const LineRow& row = machine.row();
    if (row.address < last) end_sequence(last);
    if (row.ends_sequence) {
      end_sequence(row.address);
    } else if (first == checkpoints_.size() ||
               (row.address != last &&
                machine.position() - checkpoints_.back().position >= kCheckpointBytes)) {
      checkpoints_.push_back({row, machine.position()});
    }
    last = row.address;
  }
  end_sequence(last);
  sequence_ranges_.sort();
}

std::span<const LineRow> LineTable::rows_at(LinkAddress address) {
  const std::optional<uint32_t> number = sequence_ranges_.find(address);
  if (!number) return {};
  const Sequence& sequence = sequences_[*number];
  const Checkpoint& start = std::partition_point(
      checkpoints_.data() + sequence.first_checkpoint,
      checkpoints_.data() + sequence.end_checkpoint,
      [&](const Checkpoint& checkpoint) { return checkpoint.row.address <= address; })[-1];
  rows_.assign(1, start.row);
  // The sequence has a row past `address`, which ends this.
  for (LineMachine machine(header_, big_endian_, start.position, start.row);
       machine.next() && machine.row().address <= address;) {
    if (machine.row().address != rows_.back().address) rows_.clear();
    rows_.push_back(machine.row());
  }
  return rows_;
}

}  // namespace op
