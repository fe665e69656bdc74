#pragma once

#include <string>

#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

// What makes a page hard to read: recursion, long names, long lines, deep stacks and long lists.
// Only process 1 has a command line. It has 1000 samples of 1 ms, spread evenly over one second.
//
//   process 1, in "first.jo"    main > parse                              40
//                               main > parse > parse > parse             230
//                               main > even                               50
//                               main > even > odd > even                 100
//                               main > ...::Index<int>::lookup(int)      200, on 20 lines of 2
//                               files main > ...::Index<int>::lookup(long)      30 main > deep0 >
//                               ... > deep59              150
//   process 2, in "second.jo"   each of leaf0 to leaf198, and aaa...a!     1
class CrowdedSession {
 public:
  // With lost samples, its sources have also changed since the recording.
  explicit CrowdedSession(uint64_t lost = 0);

  // Runs `opreport -o NAME`, and gives the file's path.
  std::string write(std::string_view name, const Words& arguments = {}) const;

 private:
  TempDir directory_;
};

}  // namespace op::test
