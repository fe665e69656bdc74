#include <absl/strings/escaping.h>
#include <gmock/gmock.h>

#include <sstream>

#include "daemon/runtimes/python/lines.h"
#include "daemon/runtimes/python/outline.h"
#include "tests/support/pythons.h"

namespace op::test {
namespace {

// Prints, for each code object of some modules, what Python itself makes of it.
std::string ask_python(const std::string& python, const std::string& about_code) {
  return run_ok({python, "-c", R"(
import argparse, asyncio.base_events, dis, doctest, sys, typing
def walk(code):
    )" + about_code + R"(
    for each in code.co_consts:
        if isinstance(each, type(code)): walk(each)
for module in argparse, asyncio.base_events, doctest, typing:
    walk(compile(open(module.__file__, "rb").read(), module.__file__, "exec"))
)"});
}

TEST(PythonLines, AreThoseThatEachVersionReports) {
  using python::LineFormat;
  for (const std::string& program : pythons()) {
    SKIP_UNLESS_INSTALLED(program);
    size_t compared = 0;
    for (const std::string& row : split(ask_python(program, R"(
    table = code.co_linetable if sys.version_info >= (3, 10) else code.co_lnotab
    starts = [number for pair in dis.findlinestarts(code) if pair[1] for number in pair]
    print(sys.version_info[1], code.co_firstlineno, "x" + table.hex(), *starts))"),
                                        '\n')) {
      std::istringstream fields(row);
      int minor = 0;
      int32_t first_line = 0;
      std::string table;
      fields >> minor >> first_line >> table;
      const LineFormat format = minor == 9    ? LineFormat::lnotab
                                : minor == 10 ? LineFormat::ranges
                                              : LineFormat::locations;
      const python::Lines lines(format, absl::HexStringToBytes(table.substr(1)), first_line);
      for (uint32_t offset = 0, line = 0; fields >> offset >> line; ++compared) {
        ASSERT_EQ(lines.at(offset), line) << program << " at " << offset << " of " << row;
        ASSERT_TRUE(line >= lines.first() && line <= lines.last());
      }
    }
    EXPECT_GT(compared, 3000);
  }
}

TEST(PythonOutline, QualifiesNamesAsPython311Does) {
  SKIP_UNLESS_INSTALLED(kSystemPython);
  std::map<std::string, python::Outline> outlines;
  size_t compared = 0;
  for (const std::string& row : split(ask_python(kSystemPython, R"(
    print(code.co_filename, code.co_firstlineno, code.co_name, code.co_qualname, sep="\t"))"),
                                      '\n')) {
    const Words fields = split(row, '\t');
    if (!outlines.contains(fields[0])) outlines.emplace(fields[0], read_file(fields[0]));
    const std::string name = outlines.at(fields[0]).qualify(fields[2], std::stoi(fields[1]));
    // The outline has no scopes for lambdas and comprehensions, and leaves one bare if in doubt.
    const bool is_nested = fields[3].find(">.<") != fields[3].rfind("<locals>.<") + 7 ||
                           fields[3].find("<lambda>.") != fields[3].npos;
    if (fields[2].starts_with('<') && (is_nested || name == fields[2])) continue;
    EXPECT_EQ(name, fields[3]) << row;
    ++compared;
  }
  EXPECT_GT(compared, 500);
}

TEST(PythonOutline, IsNotMisledByStringsOrByAnotherVersionOfTheFile) {
  const python::Outline outline(
      "class A:\r\n"
      "    '''\r\n"
      "class B:\r\n"
      "'''\r\n"
      "# class C: (\r\n"
      "    @mark(\r\n"
      "0)\r\n"
      "    async def f(self): pass\r\n"
      "def g(): pass");
  EXPECT_EQ(outline.qualify("f", 6), "A.f");
  EXPECT_EQ(outline.qualify("g", 9), "g");
  EXPECT_EQ(outline.qualify("h", 6), "h");
}

}  // namespace
}  // namespace op::test
