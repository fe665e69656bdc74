#pragma once

#include <string>

namespace op {

enum class NoticeRank {
  finding,  // what the reader must know of the program
  serious,  // the figures may be wrong
  warning,  // names, callers or lines are missing
  note,
};

struct PageNotice {
  NoticeRank rank = NoticeRank::note;
  std::string text;  // `printable`
};

}  // namespace op
