#pragma once

#include <filesystem>

#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

// Each folder of utils/ that has a main.cpp is a tool, but for the helper that only operf runs.
inline Words tool_names() {
  Words names;
  for (const auto& folder : std::filesystem::directory_iterator(source_path("utils"))) {
    if (exists(folder.path() / "main.cpp")) names.push_back(folder.path().filename());
  }
  std::erase(names, "op-find-probes");
  return names;
}

inline std::string path_starting_with(const Path& directory) {
  return "PATH=" + directory.string() + ":" + std::getenv("PATH");
}

}  // namespace op::test
