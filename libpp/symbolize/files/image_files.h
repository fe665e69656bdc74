#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "libop/elf/symbols/symbol_table.h"
#include "libpp/symbolize/files/binary_finder.h"
#include "libpp/symbolize/image_symbolizer.h"
#include "libpp/symbolize/languages/evidence.h"

namespace op {

class DebugInfo;

// The files behind one image, each opened when it is first needed, and what went wrong with them.
class ImageFiles {
 public:
  ImageFiles(const Image& image, const BinaryFinder& finder);
  ~ImageFiles();

  // These are null where there is no binary of the right build, or it has no such thing.
  const FoundFile& binary();
  SymbolTable* symbols();
  DebugInfo* debug_info();
  LanguageEvidence* languages();

  bool was_rebuilt();

  void note_nameless_code() { met_nameless_code_ = true; }
  void note_lines_wanted() { lines_wanted_ = true; }
  bool is_stripped() const;
  std::vector<ImageProblem> problems() const;
  std::vector<UsedFile> used_files();

 private:
  const FoundFile& debug_file();
  std::optional<ImageProblem> binary_problem() const;
  std::optional<ImageProblem> line_problem() const;
  Path archive_path();

  const Image& image_;
  const BinaryFinder& finder_;
  std::optional<FoundBinary> binary_;
  std::optional<FoundFile> debug_file_;
  std::unique_ptr<SymbolTable> symbols_;
  std::unique_ptr<DebugInfo> debug_info_;
  std::unique_ptr<LanguageEvidence> languages_;
  std::optional<bool> was_rebuilt_;
  bool met_nameless_code_ = false;
  bool lines_wanted_ = false;
};

}  // namespace op
