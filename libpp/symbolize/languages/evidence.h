#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/elf/elf_file.h"
#include "libpp/symbolize/languages/language.h"

namespace op {

// Tells which compiler made a symbol of one binary. A name's looks only raise the question:
// foo__bar and name_ are good C. The symbol tables are searched when the first such name is met.
class LanguageEvidence {
 public:
  // The function's source file by its debug information; empty if unknown.
  using SourceFinder = std::function<std::string_view()>;

  // The files must outlive it.
  LanguageEvidence(const ElfFile& binary, const ElfFile* debug_file);

  Language language_of(std::string_view symbol, const SourceFinder& find_source);

 private:
  void search_tables();
  void search_table(const ElfFile& file, const Section& table);
  void note_source_file(std::string_view name);
  void note_symbol(std::string_view name);
  bool is_from(Language language, std::string_view symbol, const SourceFinder& find_source) const;

  std::vector<const ElfFile*> files_;
  bool is_go_;
  bool has_searched_ = false;
  absl::flat_hash_set<Language> present_;  // by a source file, or a symbol of its runtime
  bool has_fortran_source_ = false;
  bool has_other_source_ = false;
  absl::flat_hash_set<std::string> ada_units_;         // the first part of each one's name
  absl::flat_hash_map<std::string, Language> locals_;  // by their source file
};

}  // namespace op
