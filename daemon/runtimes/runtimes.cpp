#include "daemon/runtimes/runtimes.h"

#include <algorithm>

#include "daemon/runtimes/go/go_rules.h"
#include "daemon/runtimes/v8/v8_rules.h"

namespace op {
namespace {

constexpr const Runtime* kRuntimes[] = {&kGoRuntime, &kV8Runtime};

const Runtime* runtime_of(const ElfFile& file) {
  for (const Runtime* runtime : kRuntimes) {
    if (runtime->recognizes(file)) return runtime;
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<RuntimeRules> read_runtime_rules(const ElfFile& file) {
  const Runtime* runtime = runtime_of(file);
  return runtime != nullptr ? runtime->read_rules(file) : nullptr;
}

bool changes_stacks(const Path& path) {
  const std::unique_ptr<ElfFile> file = ElfFile::open(path);
  return file && std::ranges::any_of(kRuntimes, [&](const Runtime* runtime) {
           return runtime->changes_stacks && runtime->recognizes(*file);
         });
}

}  // namespace op
