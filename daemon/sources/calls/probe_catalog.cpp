#include "daemon/sources/calls/probe_catalog.h"

#include <absl/strings/str_join.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>

#include "daemon/sources/proc/process_maps.h"
#include "libop/base/name_list.h"
#include "libop/base/program/installed.h"
#include "libop/base/text.h"

namespace op {
namespace {

constexpr size_t kMostNearNames = 5;

std::string probe_finder_path() {
  const std::optional<Path> path = find_own_file("op-find-probes");
  if (!path) fail("counting calls needs LIBDIR/oprofile/op-find-probes, which is not installed");
  return *path;
}

// The colons of `ns::f` and `f[abi:cxx11]` belong to the name.
size_t end_of_library(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos || text.substr(colon).starts_with("::")) {
    return std::string_view::npos;
  }
  const std::string_view before = text.substr(0, colon);
  const bool is_in_brackets = std::ranges::count(before, '[') > std::ranges::count(before, ']');
  return is_in_brackets ? std::string_view::npos : colon;
}

}  // namespace

FunctionPattern FunctionPattern::parse(std::string_view text, bool counts_lines) {
  const size_t colon = end_of_library(text);
  if (colon == std::string_view::npos) return {"", std::string(text), counts_lines};
  if (colon == 0 || colon + 1 == text.size()) {
    fail("'{}' is neither a function nor LIBRARY:FUNCTION", printable(text));
  }
  return {std::string(text.substr(0, colon)), std::string(text.substr(colon + 1)), counts_lines};
}

// "libz", "libz.so" and "libz.so.1" all mean libz.so.1.2.13.
bool FunctionPattern::applies_to(const std::string& path) const {
  if (library.empty()) return true;
  if (library.find('/') != std::string::npos) {
    std::error_code error;
    return fnmatch(library.c_str(), path.c_str(), 0) == 0 ||
           std::filesystem::equivalent(library, path, error);
  }
  const std::string name(base_name(path));
  return name == library || std::ranges::any_of(std::array{"", ".*", "-[0-9]*"}, [&](auto ending) {
           return fnmatch((library + ending).c_str(), name.c_str(), 0) == 0;
         });
}

void ProbeCatalog::add(std::string_view list, bool counts_lines) {
  std::vector<std::string> names;
  append_symbol_names(list, names);
  if (names.empty()) fail("give the name of a function, or a glob such as 'parse_*'");
  for (const std::string& name : names) {
    wishes_.push_back({FunctionPattern::parse(name, counts_lines)});
  }
}

bool ProbeCatalog::counts_lines() const {
  return std::ranges::any_of(wishes_, [](const Wish& wish) { return wish.pattern.counts_lines; });
}

ProbeCatalog::Files ProbeCatalog::files_of_command(const std::string& program,
                                                   const Notify& notify) {
  const auto real_path = [](const std::string& path) {
    std::error_code error;
    return std::filesystem::canonical(path, error).native();
  };
  std::vector<std::string> paths{real_path(program)};
  if (const auto elf = ElfFile::open(Path(paths[0]))) {
    std::ranges::transform(startup_libraries(*elf, paths[0]), std::back_inserter(paths), real_path);
  }
  Files files;
  for (const std::string& path : paths) files.push_back(file_at(path, path, notify));
  return files;
}

void ProbeCatalog::preview(const std::string& program, const std::vector<pid_t>& pids,
                           const Notify& notify) {
  bool may_run_other_code = false;
  for (const pid_t pid : pids) {
    Files files;
    if (!program.empty()) {
      files = files_of_command(program, notify);
    } else {
      for (const ProcessSnapshot::Region& region : read_maps(pid)) {
        if (auto file = file_of(pid, region, notify)) files.push_back(std::move(file));
      }
    }
    // A script, or a process whose files are closed to us: placing the probes will tell.
    may_run_other_code |= files.empty() || !files.front();
    std::erase(files, nullptr);
    std::ranges::sort(files);
    files.erase(std::unique(files.begin(), files.end()), files.end());
    size_t sites = 0;
    for (const auto& file : files) {
      sites += file->sites.size();
      may_run_other_code |= file->loader.may_run_other_code;
    }
    most_sites_ = std::max(most_sites_, sites);
  }
  if (!may_run_other_code) require_matches();
  for (const Wish& wish : wishes_) {
    if (wish.pattern.is_matched) continue;
    if (!wish.obstacle.empty()) throw Error(why_unmatched(wish));
    if (wish.near_names.empty()) continue;
    notify(
        fmt::format("Nothing matches '{}' yet, but the program may load or run more. Near it: {}",
                    printable(wish.pattern.function), absl::StrJoin(wish.near_names, ", ")));
  }
}

std::shared_ptr<const ProbedFile> ProbeCatalog::file_of(pid_t thread,
                                                        const ProcessSnapshot::Region& region,
                                                        const Notify& notify) {
  const MappingRecord& mapping = region.mapping;
  if (!mapping.executable || mapping.file.inode == 0 || region.is_shared) return nullptr;
  const std::string name(without_deleted_mark(region.path));
  // The plain path comes first, since a debug file may lie beside it.
  for (const std::string& path :
       {name, fmt::format("/proc/{}/root{}", thread, name), fmt::format("/proc/{}/exe", thread),
        fmt::format("/proc/{}/map_files/{:x}-{:x}", thread, mapping.start.value,
                    mapping.start.value + mapping.size)}) {
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && status.st_ino == mapping.file.inode) {
      return file_at(path, name, notify);
    }
  }
  notify(fmt::format("{} cannot be read, so nothing in it is counted", printable(region.path)));
  return nullptr;
}

std::shared_ptr<const ProbedFile> ProbeCatalog::file_at(const std::string& path,
                                                        const std::string& name,
                                                        const Notify& notify) {
  UniqueFd fd = open_regular(path);
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) return nullptr;
  const FileKey key{status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
  const auto [entry, is_new] = files_.try_emplace(key);
  if (!is_new) return entry->second;
  const auto elf = ElfFile::open(UniqueFd(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0)));
  if (!elf) return nullptr;
  ProbedFile file{printable(base_name(name)), std::move(fd), find_sites(path, name, notify),
                  read_loader_facts(*elf)};
  if (file.sites.empty()) file.fd.reset();
  return entry->second = std::make_shared<const ProbedFile>(std::move(file));
}

std::vector<ProbeSite> ProbeCatalog::find_sites(const std::string& path, const std::string& name,
                                                const Notify& notify) {
  std::vector<std::string> command{probe_finder_path(), path, name};
  std::vector<Wish*> asked;
  for (Wish& wish : wishes_) {
    if (!wish.pattern.applies_to(name)) continue;
    wish.has_met_library = true;
    asked.push_back(&wish);
    command.insert(command.end(),
                   {wish.pattern.counts_lines ? "lines" : "calls",
                    wish.pattern.is_matched ? "found" : "sought", wish.pattern.function});
  }
  if (asked.empty()) return {};
  const std::optional<std::string> output = output_of_command(command, false);
  if (!output) fail_errno("run", command.front());
  std::optional<ProbeList> list = parse_probe_list(*output, asked.size());
  if (!list) fail("the functions of {} could not be listed", printable(name));

  for (const uint32_t pattern : list->matched) asked[pattern]->pattern.is_matched = true;
  for (const auto& [pattern, why] : list->obstacles) asked[pattern]->obstacle = why;
  for (const auto& [pattern, near] : list->near_names) {
    std::vector<std::string>& names = asked[pattern]->near_names;
    if (names.size() < kMostNearNames && std::ranges::count(names, near) == 0) {
      names.push_back(near);
    }
  }
  std::ranges::for_each(list->notices, notify);
  return std::move(list->sites);
}

std::string ProbeCatalog::why_unmatched(const Wish& wish) {
  const std::string function = printable(wish.pattern.function);
  if (!wish.obstacle.empty()) return fmt::format("cannot count '{}': {}", function, wish.obstacle);
  if (!wish.has_met_library && !wish.pattern.library.empty()) {
    return fmt::format("neither the program nor any of its libraries is named '{}'",
                       printable(wish.pattern.library));
  }
  if (wish.near_names.empty()) {
    return fmt::format(
        "no function of the program or its libraries matches '{0}'. Try a glob such as '*{0}*'; a "
        "stripped binary needs its debug package",
        function);
  }
  return fmt::format("no function matches '{}'. Did you mean {}?", function,
                     absl::StrJoin(wish.near_names, ", "));
}

void ProbeCatalog::require_matches() const {
  for (const Wish& wish : wishes_) {
    if (!wish.pattern.is_matched) throw Error(why_unmatched(wish));
  }
}

}  // namespace op
