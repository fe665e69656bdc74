#pragma once

#include <map>
#include <optional>
#include <string>

#include "libpp/output/annotate/margin.h"
#include "libpp/report/annotate/assembly_annotation.h"

namespace op {

// Lays functions out as objdump does, behind a margin.
class AssemblyFormatter {
 public:
  // All must outlive it. `notify` hears of source that is missing, or may not be what was compiled.
  AssemblyFormatter(const ResolvedProfile& profile, const AnnotationOptions& options,
                    const Margin& margin, const Notify& notify);

  std::string format(const AnnotatedFunction& function);

 private:
  struct CachedSource {
    std::optional<SourceFile> file;
    uint32_t furthest_line = 0;  // of those shown for the current function
    bool reported = false;
  };

  void append_heading(const AnnotatedFunction& function, const AnnotatedCode& part,
                      std::string& out) const;
  void append_instructions(const AnnotatedCode& part, std::string& out);
  void append_source(SourceLine line, std::string& out);
  CachedSource& source_of(std::string_view path);
  void report_source_problem(const AnnotatedFunction& function);

  const ResolvedProfile& profile_;
  const AnnotationOptions& options_;
  const Margin& margin_;
  const Notify& notify_;
  ImageId image_ = 0;                                 // of the current function
  std::map<std::string_view, CachedSource> sources_;  // of that image
};

}  // namespace op
