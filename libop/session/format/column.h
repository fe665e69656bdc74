#pragma once

#include <cstdint>
#include <span>

namespace op {

namespace stored {
class Column;
}

// A column of numbers is stored byte plane by byte plane, less its smallest value. So one whose
// values are all the same takes no room, and one that a report does not need takes no time.
void store_column(std::span<const uint64_t> values, stored::Column* to);
// Each value is stored as the step from the one before. It leaves those steps in `values`.
void store_steps(std::span<uint64_t> values, stored::Column* to);

// Both fill `values`, whose size is the number of rows. False if the column has another size.
bool load_column(const stored::Column& from, std::span<uint64_t> values);
bool load_steps(const stored::Column& from, std::span<uint64_t> values);

}  // namespace op
