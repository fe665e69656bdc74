#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libpp/report/annotate/annotation_options.h"
#include "libpp/report/resolved_profile.h"

namespace op {

struct FunctionTotal {
  FunctionId function = 0;
  Amounts amounts;
};

// The functions that start on one line, such as the instances of a template.
struct FunctionGroup {
  std::vector<FunctionTotal> members;  // by address
  Amounts total;                       // a sample counts once, even where one calls another
};

struct AnnotatedFile {
  std::string path;  // as the debug information has it, without "." and ".."
  Amounts total;
  // By number. Line 0 is code that the compiler tied to no line.
  std::map<uint32_t, Amounts> lines;
  std::map<uint32_t, FunctionGroup> functions;  // by first line

  std::optional<SourceFile> source;

  bool source_is(SourceState state) const { return source && source->state == state; }
};

// The files with samples, hottest first. `profile` needs lines; if it has callers or inline chains,
// call sites are charged too.
std::vector<AnnotatedFile> annotate_source(const ResolvedProfile& profile,
                                           const AnnotationOptions& options);

// Source that is missing, or may not be what was compiled, with the remedy.
std::vector<std::string> source_notices(const std::vector<AnnotatedFile>& files,
                                        const Amounts& totals);

}  // namespace op
