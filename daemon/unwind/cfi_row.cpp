#include "daemon/unwind/cfi_row.h"

#include <absl/container/inlined_vector.h>
#include <dwarf.h>

#include <utility>

namespace op {
namespace {

constexpr size_t kMaxRememberedRows = 1024;
constexpr uint64_t kMaxCfiExpressionBytes = 4096;

// The table-building machine of DWARF 5, section 6.4.2.
class RowBuilder {
 public:
  RowBuilder(const FunctionEntry& function, LinkAddress wanted)
      : common_(*function.common),
        reader_(common_.instructions),
        location_(function.range.start),
        wanted_(wanted) {
    run();
    initial_ = row_;
    reader_ = function.instructions;
    run();
  }

  std::optional<CfiRow> row() const { return is_sound_ ? std::optional(row_) : std::nullopt; }

 private:
  using Kind = CfiColumn::Kind;

  void run() {
    while (is_sound_ && location_ <= wanted_ && reader_.remaining() > 0) execute(reader_.u8());
    is_sound_ &= reader_.ok();
  }

  void execute(uint8_t opcode) {
    const uint8_t operand = opcode & 0x3f;
    switch (opcode >= DW_CFA_advance_loc ? opcode & 0xc0 : opcode) {
      // clang-format off
      case DW_CFA_advance_loc:        return advance(operand);
      case DW_CFA_advance_loc1:       return advance(reader_.number(1));
      case DW_CFA_advance_loc2:       return advance(reader_.number(2));
      case DW_CFA_advance_loc4:       return advance(reader_.number(4));
      case DW_CFA_offset:             return set(operand, Kind::at_offset, scaled(reader_.uleb128()));
      case DW_CFA_restore:            return restore(operand);
      case DW_CFA_restore_extended:   return restore(reader_.uleb128());
      case DW_CFA_undefined:          return set(reader_.uleb128(), Kind::undefined, 0);
      case DW_CFA_same_value:         return set(reader_.uleb128(), Kind::unchanged, 0);
      case DW_CFA_def_cfa_register:   return set_cfa_register();
      case DW_CFA_def_cfa:            set_cfa_register(); [[fallthrough]];
      case DW_CFA_def_cfa_offset:     row_.cfa_offset = static_cast<int64_t>(reader_.uleb128()); return;
      case DW_CFA_def_cfa_sf:         set_cfa_register(); [[fallthrough]];
      case DW_CFA_def_cfa_offset_sf:  row_.cfa_offset = signed_offset(); return;
      case DW_CFA_def_cfa_expression: row_.cfa_expression = block(); return;
      case DW_CFA_remember_state:     return remember();
      case DW_CFA_restore_state:      return recall();
      case DW_CFA_GNU_args_size:      reader_.uleb128(); return;
      // clang-format on
      case DW_CFA_set_loc:
        location_ = LinkAddress(reader_.pointer(common_.address_encoding));
        return;
      case DW_CFA_nop:
      case DW_CFA_AARCH64_negate_ra_state:  // every return address loses its signature anyway
        return;
      default:
        return execute_for_column(opcode, reader_.uleb128());
    }
  }

  void execute_for_column(uint8_t opcode, uint64_t column) {
    switch (opcode) {
      // clang-format off
      case DW_CFA_offset_extended:    return set(column, Kind::at_offset, scaled(reader_.uleb128()));
      case DW_CFA_offset_extended_sf: return set(column, Kind::at_offset, signed_offset());
      case DW_CFA_val_offset:         return set(column, Kind::is_offset, scaled(reader_.uleb128()));
      case DW_CFA_val_offset_sf:      return set(column, Kind::is_offset, signed_offset());
      case DW_CFA_expression:         return set_expression(column, Kind::at_expression);
      case DW_CFA_val_expression:     return set_expression(column, Kind::is_expression);
      // clang-format on
      case DW_CFA_register:
        return set(column, Kind::in_register, static_cast<int64_t>(reader_.uleb128()));
      case DW_CFA_GNU_negative_offset_extended:
        return set(column, Kind::at_offset, scaled(0 - reader_.uleb128()));
      default:
        is_sound_ = false;
    }
  }

  int64_t scaled(uint64_t factor) const {
    return static_cast<int64_t>(factor * static_cast<uint64_t>(common_.data_alignment));
  }
  int64_t signed_offset() { return scaled(static_cast<uint64_t>(reader_.sleb128())); }
  std::string_view block() {
    const uint64_t size = reader_.uleb128();
    is_sound_ &= size > 0 && size <= kMaxCfiExpressionBytes;
    return reader_.bytes(size);
  }

  void advance(uint64_t steps) { location_ = location_ + steps * common_.code_alignment; }
  void set_cfa_register() {
    row_.cfa_register = reader_.uleb128();
    row_.cfa_expression = {};
  }
  // The columns past the general registers are of no use in finding a caller.
  void set(uint64_t column, Kind kind, int64_t number, const char* code = nullptr) {
    if (column >= Registers::kCount) return;
    is_sound_ &= std::in_range<int32_t>(number);
    row_.columns[column] = {kind, static_cast<int32_t>(number), code};
  }
  void set_expression(uint64_t column, Kind kind) {
    const std::string_view code = block();
    set(column, kind, static_cast<int64_t>(code.size()), code.data());
  }
  void restore(uint64_t column) {
    if (column < Registers::kCount) row_.columns[column] = initial_.columns[column];
  }
  void remember() {
    is_sound_ &= remembered_.size() < kMaxRememberedRows;
    remembered_.push_back(row_);
  }
  void recall() {
    is_sound_ &= !remembered_.empty();
    if (!is_sound_) return;
    row_ = remembered_.back();
    remembered_.pop_back();
  }

  const CommonEntry& common_;
  FrameFieldReader reader_;
  LinkAddress location_;
  LinkAddress wanted_;
  CfiRow row_;
  CfiRow initial_;
  absl::InlinedVector<CfiRow, 2> remembered_;
  bool is_sound_ = true;
};

}  // namespace

std::optional<CfiRow> row_at(const FunctionEntry& function, LinkAddress address) {
  return RowBuilder(function, address).row();
}

}  // namespace op
