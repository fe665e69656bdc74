#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "libpp/output/archive/archive.h"

namespace op {
namespace {

int run_oparchive(const Arguments& arguments) {
  Options options({.name = "oparchive",
                   .operands = "[profile specification]",
                   .summary = "Copies samples, binaries and debug files for reports elsewhere.",
                   .examples = "oparchive -o /tmp/run1           the current session\n"
                               "oparchive -o /tmp/run1 ./a.out   only this program's samples\n"
                               "opreport -l archive:/tmp/run1    a report, on any machine\n"});
  std::string directory;
  bool list_files = false;
  ArchiveRequest wanted;
  ProfileRequest& request = wanted.profile;
  options.value({"output-directory", 'o'}, "DIR", "where to make the archive", directory);
  options.flag({"list-files", 'l'}, "print the files that would be read, and copy nothing",
               list_files);
  declare_dependent_option(options, request);
  declare_session_options(options, request);
  options.begin_additions();
  declare_debuginfod_option(options, request);
  options.begin_additions();
  options.flag({"with-source"}, "copy the source files too", wanted.with_source);
  options.list({"search-dirs"}, "DIRS", "where --with-source looks for them",
               wanted.search.search_dirs);
  options.list({"base-dirs"}, "DIRS", "prefixes to strip from source paths before the search",
               wanted.search.base_dirs);
  declare_command_lines_option(options, request);
  const std::optional<Arguments> operands = options.parse(arguments);
  if (!operands) return 0;
  if (directory.empty() && !list_files)
    throw Error("Requires --output-directory option.").verbatim();

  const Archive archive(parse_specification(*operands), wanted, print_notice);
  if (list_files || request.verbose) {
    for (const Path& file : archive.files()) {
      const std::string name = printable(file.native());
      list_files ? print_result(name + '\n') : print_notice("Reading " + name);
    }
  }
  if (list_files) return 0;
  archive.write(directory);
  print_notice(archive.disclosure());
  return 0;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
  return op::run_main("oparchive", argc, argv, op::run_oparchive);
}
