#include "libop/session/metrics/python_notice.h"

#include <gmock/gmock.h>

namespace op {
namespace {

using testing::HasSubstr;

std::string notice_for_unread(const char* cause, uint64_t unread, uint64_t received) {
  Ledger ledger;
  ledger.received = received;
  ledger.incidents[cause] = unread;
  return python_notice(ledger).value_or("");
}

TEST(PythonNotice, ComesOnceAShareMayBeThreePointsTooLow) {
  EXPECT_EQ(notice_for_unread(incident::kPythonMovedOn, 300, 10'000), "");
  EXPECT_THAT(notice_for_unread(incident::kPythonMovedOn, 400, 10'000),
              HasSubstr("400 samples of Python (4% of all)"));
}

TEST(PythonNotice, AShortRunIsExcusedOnlyItsStart) {
  EXPECT_EQ(notice_for_unread(incident::kPythonMovedOn, 15, 40), "");
  EXPECT_THAT(notice_for_unread(incident::kPythonMovedOn, 90, 300), HasSubstr("(30% of all)"));
}

TEST(PythonNotice, NamesTheCause) {
  EXPECT_THAT(notice_for_unread(incident::kPythonMovedOn, 50, 100), HasSubstr("ran on"));
  EXPECT_THAT(notice_for_unread(incident::kPythonUnreadable, 50, 100),
              HasSubstr("may not be read"));
  EXPECT_THAT(notice_for_unread(incident::kPythonTorn, 50, 100), HasSubstr("failed its checks"));
  EXPECT_THAT(notice_for_unread(incident::kPythonMisfit, 50, 100), HasSubstr("failed its checks"));
}

}  // namespace
}  // namespace op
