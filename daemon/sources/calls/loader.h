#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libop/elf/elf_file.h"

// What can be told beforehand of the code that a program will run.
namespace op {

struct LoaderFacts {
  // The empty function that a dynamic loader calls, for debuggers, whenever its list of libraries
  // has changed and before their constructors run.
  std::optional<FileOffset> hook;
  bool may_run_other_code = false;  // it calls dlopen, exec or the like
};

LoaderFacts read_loader_facts(const ElfFile& file);

// The libraries that the program's own loader finds for it. None for a static program.
std::vector<std::string> startup_libraries(const ElfFile& program, const std::string& path);

// What a command writes to stdout; nothing, with errno set, if it cannot be started.
std::optional<std::string> output_of_command(const std::vector<std::string>& command,
                                             bool hide_errors);

}  // namespace op
