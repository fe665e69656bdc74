// An input is a .debug_line section, then a .debug_line_str section.
#include "libop/elf/lines/line_table.h"

#include "libop/elf/section_contents.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::fuzz {
namespace {

bool parse_line_table(std::string_view input) {
  const std::string_view lines = take_part(input);
  std::vector<LinkAddress> starts;
  LineTable table({.lines = lines, .line_strings = input}, 0, [&](LinkAddress start) {
    if (starts.size() < 16) starts.push_back(start);
    return true;
  });
  bool has_line = false;
  for (const LinkAddress start : starts) {
    for (const uint64_t distance : {0, 1, 7, 300, 70'000}) {
      for (const LineRow& row : table.rows_at(start + distance)) {
        require(row.address <= start + distance && !row.ends_sequence, "a row holds its address");
        has_line |= row.file < table.files().size();
      }
    }
  }
  return has_line;
}

Inputs line_table_seeds() {
  const test::TempDir directory;
  write_file(
      directory / "a.c",
      "int far(int);\nint near(int x) {\n  while (x > 0)\n    x = far(x);\n  return x;\n}\n");
  Inputs seeds;
  for (const char* version : {"-gdwarf-3", "-gdwarf-4", "-gdwarf-5"}) {
    test::run_ok({"gcc", "-O2", "-fPIC", "-shared", "-nostdlib", version, "a.c",
                  "-fdebug-prefix-map=" + directory.path().native() + "=."},
                 {.directory = directory.path()});
    const std::unique_ptr<ElfFile> file = ElfFile::open(directory / "a.out");
    const auto contents = [&](const char* name) {
      const Section* section = find_debug_section(*file, name);
      return section != nullptr ? file->read(*section) : std::string();
    };
    seeds.push_back(contents("line") + kNextPart + contents("line_str"));
  }
  return seeds;
}

}  // namespace

const Target kLineTable{"line_table", parse_line_table, line_table_seeds};

}  // namespace op::fuzz
