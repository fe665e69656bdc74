#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "daemon/collect/processes/system_provider.h"
#include "daemon/sources/calls/loader.h"
#include "daemon/sources/calls/probe_list.h"
#include "libop/base/error.h"

namespace op {

// One binary, and where in it to count.
struct ProbedFile {
  std::string name;  // for messages
  UniqueFd fd;       // kept only if it has sites
  std::vector<ProbeSite> sites;
  LoaderFacts loader;
};

// A member of the list of --calls or --count-lines: [LIB:]GLOB.
struct FunctionPattern {
  std::string library;  // empty: any
  std::string function;
  bool counts_lines = false;
  bool is_matched = false;  // in some binary, so that near names are of no use

  static FunctionPattern parse(std::string_view text, bool counts_lines);
  bool applies_to(const std::string& path) const;
};

// The functions that the user wants counted, and their sites in each binary met so far. The program
// op-find-probes looks for them, since that takes the libraries of the report tools. One thread at
// a time may use it, and it may serve several runs.
class ProbeCatalog {
 public:
  void add(std::string_view list, bool counts_lines);
  bool counts_lines() const;

  // Looks at what a command will start with, or else at what the processes have mapped. Throws for
  // a pattern that matches nothing there, unless the program may come to run other code.
  void preview(const std::string& program, const std::vector<pid_t>& pids, const Notify& notify);
  // Of one of the processes that preview() saw.
  size_t most_sites() const { return most_sites_; }

  // Null unless the region is a binary's that can be read.
  std::shared_ptr<const ProbedFile> file_of(pid_t thread, const ProcessSnapshot::Region& region,
                                            const Notify& notify);

  // Throws for a pattern that has matched nothing so far.
  void require_matches() const;

 private:
  struct Wish {
    FunctionPattern pattern;
    bool has_met_library = false;
    std::vector<std::string> near_names;
    std::string obstacle;
  };
  using FileKey = std::tuple<dev_t, ino_t, time_t, long>;
  using Files = std::vector<std::shared_ptr<const ProbedFile>>;

  Files files_of_command(const std::string& program, const Notify& notify);
  // `path` is where it can be opened, and `name` what its process calls it.
  std::shared_ptr<const ProbedFile> file_at(const std::string& path, const std::string& name,
                                            const Notify& notify);
  std::vector<ProbeSite> find_sites(const std::string& path, const std::string& name,
                                    const Notify& notify);
  static std::string why_unmatched(const Wish& wish);

  std::vector<Wish> wishes_;
  std::map<FileKey, std::shared_ptr<const ProbedFile>> files_;
  size_t most_sites_ = 0;
};

}  // namespace op
