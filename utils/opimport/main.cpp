#include <sys/stat.h>

#include <cstdlib>

#include "daemon/record/perf_data/importer.h"
#include "libop/base/file_time.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "libop/session/legacy/abi_import.h"
#include "libop/session/writing/session_directory.h"

namespace op {
namespace {

struct ImportCommand {
  std::string abi;
  std::string output;
  std::string session_dir = kDefaultSessionDir;
  std::string root;
  std::vector<std::string> image_paths;
  bool verbose = false;
};

void convert_sample_file(const ImportCommand& command, const Arguments& inputs) {
  if (command.abi.empty()) fail("--output goes with --abi; a perf.data goes to --session-dir");
  if (command.output.empty() || inputs.size() != 1) fail("--abi needs --output and one input file");
  import_foreign_sample_file(command.abi, inputs[0], command.output);
  if (command.verbose) print_notice(fmt::format("Added {} to {}", inputs[0], command.output));
}

void import_recording(const ImportCommand& command, const std::string& path,
                      const Arguments& arguments) {
  const bool is_stdin = path == "-";
  const UniqueFd fd(is_stdin ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) fail_errno("read", path);
  if (isatty(fd.get()) != 0) fail("a terminal is not a perf.data file; pipe one in, or name one");
  if (S_ISDIR(status.st_mode)) {
    fail("{} is a directory, not a perf.data file; `perf record --threads` is not supported", path);
  }

  ImportSettings settings{.name = is_stdin ? "standard input" : printable(path),
                          .session_dir = command.session_dir,
                          .command = arguments};
  settings.search = {command.root, {command.image_paths.begin(), command.image_paths.end()}};
  if (const char* home = std::getenv("HOME"))
    settings.search.build_id_cache = Path(home) / ".debug";
  if (S_ISREG(status.st_mode)) settings.search.recorded_ns = modified_ns(status);

  PerfDataInput input(fd.get());
  const Ledger ledger = import_perf_data(input, settings, print_notice);
  if (command.verbose) print_notice(format_ledger(ledger));
}

int run_opimport(const Arguments& arguments) {
  Options options(
      {.name = "opimport",
       .operands = "[perf.data | -]",
       .summary = "Makes a session of a perf.data, or converts an OProfile sample file.",
       .examples = "opimport perf.data && opreport -l\n"
                   "perf record -g -o - ./a.out | opimport -\n"
                   "opimport --abi=other/abi --output=converted sample-file\n"});
  ImportCommand command;
  options.value({"abi", 'a'}, "FILE", "the layout of an OProfile sample file to convert",
                command.abi);
  options.value({"output", 'o'}, "FILE", "the converted sample file, which is added to",
                command.output);
  options.flag({"force", 'f'}, "has no effect: a sample file is converted whatever its layout",
               [] {});
  options.flag({"verbose", 'V'}, "say where every sample went", command.verbose);
  options.begin_additions();
  options.value({"session-dir", 'd'}, "DIR", "where the session goes (default: ./oprofile_data)",
                command.session_dir);
  options.list({"image-path", 'p'}, "DIRS", "more places to look for binaries",
               command.image_paths);
  options.value({"root", 'R'}, "DIR", "a file system to look for binaries in", command.root);
  const std::optional<Arguments> operands = options.parse(arguments);
  if (!operands) return 0;

  if (!command.abi.empty() || !command.output.empty()) {
    convert_sample_file(command, *operands);
  } else if (operands->size() > 1) {
    fail("a session is made of one perf.data; give each its own --session-dir");
  } else {
    import_recording(command, operands->empty() ? "perf.data" : operands->front(), arguments);
  }
  return 0;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
  return op::run_main("opimport", argc, argv, op::run_opimport);
}
