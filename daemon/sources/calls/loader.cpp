#include "daemon/sources/calls/loader.h"

#include <elf.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "libop/base/text.h"
#include "libop/elf/symbols/raw_symbols.h"

namespace op {
namespace {

bool brings_other_code(std::string_view function) {
  constexpr std::array<std::string_view, 16> kNames{
      "dlopen",  "dlmopen",          "execl",       "execle",      "execlp", "execv",
      "execve",  "execveat",         "execvp",      "execvpe",     "popen",  "system",
      "fexecve", "syscall.forkExec", "posix_spawn", "posix_spawnp"};
  return std::ranges::find(kNames, function) != kNames.end();
}

}  // namespace

LoaderFacts read_loader_facts(const ElfFile& file) {
  LoaderFacts facts;
  const Section* table = file.find_section(".dynsym");
  // A static program holds its own copy of the C library, and of that only what it uses.
  const bool is_static = file.find_section(".gnu.version") == nullptr &&
                         file.find_section(".interp") == nullptr &&
                         file.find_section(".symtab") != nullptr;
  if (is_static) table = file.find_section(".symtab");
  if (table == nullptr) return facts;
  const RawSymbols symbols(file, *table);
  for (size_t index = 0; index < symbols.size(); ++index) {
    const RawSymbol symbol = symbols[index];
    const bool is_defined = symbol.section != nullptr && symbol.section->is_code();
    if (is_defined && symbol.name == "_dl_debug_state") {
      facts.hook = file.segments().offset_of(symbol.address);
    }
    facts.may_run_other_code |= (is_static || !is_defined) && brings_other_code(symbol.name);
  }
  return facts;
}

std::vector<std::string> startup_libraries(const ElfFile& program, const std::string& path) {
  const Section* section = program.find_section(".interp");
  if (section == nullptr) return {};
  std::string loader = program.read(*section);
  loader.resize(std::min(loader.find('\0'), loader.size()));
  std::vector<std::string> libraries;
  // "libc.so.6 => /lib/libc.so.6 (0x7f...)", or the path alone for the loader itself.
  const std::string listing = output_of_command({loader, "--list", path}, true).value_or("");
  for (const std::string& line : split(listing, '\n')) {
    const size_t arrow = line.find(" => ");
    const size_t start = arrow == std::string::npos ? 0 : arrow + 4;
    const size_t end = line.rfind(" (0x");
    if (end == std::string::npos || end < start) continue;
    const std::string_view library = trim(std::string_view(line).substr(start, end - start));
    if (library.find('/') != std::string_view::npos) libraries.emplace_back(library);
  }
  return libraries;
}

std::optional<std::string> output_of_command(const std::vector<std::string>& command,
                                             bool hide_errors) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const UniqueFd reading(ends[0]);
  UniqueFd writing(ends[1]);
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, writing.get(), STDOUT_FILENO);
  if (hide_errors) {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  }
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  writing.reset();
  if (error != 0) {
    errno = error;
    return std::nullopt;
  }
  std::optional<std::string> output = read_all(reading.get());
  if (!output) kill(child, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return output;
}

}  // namespace op
