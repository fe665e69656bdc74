#include "libpp/symbolize/languages/evidence.h"

#include <absl/strings/ascii.h>
#include <elf.h>

#include <algorithm>
#include <array>
#include <utility>

#include "libop/base/text.h"
#include "libop/elf/go/go_module.h"
#include "libop/elf/symbols/raw_symbols.h"
#include "libpp/symbolize/languages/decoders.h"

namespace op {
namespace {

struct LanguageMark {
  std::string_view text;
  Language language;
};

constexpr auto kSourceEndings = std::to_array<LanguageMark>({
    {".adb", Language::ada},
    {".ads", Language::ada},
    {".ada", Language::ada},
    {".f", Language::fortran},
    {".for", Language::fortran},
    {".ftn", Language::fortran},
    {".fpp", Language::fortran},
    {".f77", Language::fortran},
    {".f90", Language::fortran},
    {".f95", Language::fortran},
    {".f03", Language::fortran},
    {".f08", Language::fortran},
});

// How the symbols of each runtime start, whether the binary holds them or imports them.
constexpr auto kRuntimePrefixes = std::to_array<LanguageMark>({
    {"__gnat_", Language::ada},
    {"_gfortran_", Language::fortran},
    {"stg_", Language::haskell},
    {"hs_main", Language::haskell},
    {"hs_init", Language::haskell},
    {"caml_", Language::ocaml},
});

// What the compiler's driver links into every program.
constexpr auto kStartFiles = std::to_array<std::string_view>(
    {"crt", "Scrt", "gcrt", "offloadstuff.c", "abi-note.c", "init.c", "elf-init.c", "/usr/lib/"});

Language language_of_source(std::string_view path) {
  const std::string lower = absl::AsciiStrToLower(std::string(base_name(path)));
  for (const LanguageMark& ending : kSourceEndings) {
    if (lower.ends_with(ending.text)) return ending.language;
  }
  return Language::unknown;
}

std::string ada_unit_of(std::string_view symbol) {
  if (symbol.starts_with("_ada_")) symbol.remove_prefix(5);
  return std::string(symbol.substr(0, std::min(symbol.find("__"), symbol.find('.'))));
}

}  // namespace

LanguageEvidence::LanguageEvidence(const ElfFile& binary, const ElfFile* debug_file)
    : files_{&binary}, is_go_(is_go_binary(binary)) {
  if (debug_file != nullptr) files_.push_back(debug_file);
}

void LanguageEvidence::note_source_file(std::string_view name) {
  const Language language = language_of_source(name);
  present_.insert(language);
  if (language == Language::ada) ada_units_.emplace(name.substr(0, name.find_first_of("-.")));
  const bool is_start_file = name.empty() || std::ranges::any_of(kStartFiles, [&](auto start) {
                               return name.starts_with(start);
                             });
  has_fortran_source_ |= language == Language::fortran;
  has_other_source_ |= language != Language::fortran && !is_start_file;
}

void LanguageEvidence::note_symbol(std::string_view name) {
  for (const LanguageMark& prefix : kRuntimePrefixes) {
    if (name.starts_with(prefix.text)) present_.insert(prefix.language);
  }
  if (name.starts_with("caml") && name.ends_with("code_begin")) present_.insert(Language::ocaml);
  if (name.ends_with("_closure") && decode_haskell(name)) present_.insert(Language::haskell);
  // GNAT gives a unit a flag and code for its elaboration.
  if (name.starts_with("_ada_") || name.ends_with("___elabb") || name.ends_with("___elabs")) {
    present_.insert(Language::ada);
    ada_units_.insert(ada_unit_of(name));
  } else if (name.ends_with("_E")) {
    ada_units_.insert(ada_unit_of(name.substr(0, name.size() - 2)));
  }
}

// A file's local symbols follow its name.
void LanguageEvidence::search_table(const ElfFile& file, const Section& table) {
  const RawSymbols symbols(file, table);
  std::string_view source;
  for (size_t index = 1; index < symbols.size(); ++index) {
    const RawSymbol symbol = symbols[index];
    if (symbol.type == STT_FILE) {
      source = symbol.name;
      note_source_file(source);
      continue;
    }
    note_symbol(symbol.name);
    if (symbol.binding == STB_LOCAL && symbol.type == STT_FUNC &&
        source.find('.') != std::string_view::npos &&
        (decode_ada(symbol.name) || decode_fortran(symbol.name))) {
      const Language language = language_of_source(source);
      const auto [known, is_new] = locals_.try_emplace(std::string(symbol.name), language);
      if (known->second != language) known->second = Language::unknown;
    }
  }
}

void LanguageEvidence::search_tables() {
  if (std::exchange(has_searched_, true)) return;
  for (const ElfFile* file : files_) {
    for (const Section& section : file->sections()) {
      if (section.type == SHT_SYMTAB || section.type == SHT_DYNSYM) search_table(*file, section);
    }
  }
}

// Ada and Fortran are often linked with C, so each function needs evidence of its own.
bool LanguageEvidence::is_from(Language language, std::string_view symbol,
                               const SourceFinder& find_source) const {
  if (!present_.contains(language)) return false;
  if (const auto local = locals_.find(std::string(symbol)); local != locals_.end()) {
    return local->second == language;
  }
  const bool is_plain = language == Language::ada ? ada_units_.contains(ada_unit_of(symbol))
                                                  : has_fortran_source_ && !has_other_source_;
  return is_plain || language_of_source(find_source()) == language;
}

Language LanguageEvidence::language_of(std::string_view symbol, const SourceFinder& find_source) {
  const bool is_import = symbol.ends_with("@plt");
  symbol = symbol.substr(0, is_import ? symbol.size() - 4 : symbol.size());
  if (is_go_ && symbol.find('.') != std::string_view::npos) return Language::go;
  // No C program may use these.
  if (symbol.starts_with("__") && decode_fortran(symbol)) return Language::fortran;
  const bool is_ocaml = decode_ocaml(symbol).has_value();
  if (is_ocaml && symbol.find_first_of(".$") != std::string_view::npos) return Language::ocaml;

  const bool is_haskell = decode_haskell(symbol).has_value();
  const bool is_ada = decode_ada(symbol).has_value();
  // The sources of this binary say nothing of what it imports.
  const bool is_fortran = !is_import && decode_fortran(symbol);
  if (!is_ocaml && !is_haskell && !is_ada && !is_fortran) return Language::unknown;
  search_tables();
  if (is_ocaml && present_.contains(Language::ocaml)) return Language::ocaml;
  if (is_haskell && present_.contains(Language::haskell)) return Language::haskell;
  if (is_ada && is_from(Language::ada, symbol, find_source)) return Language::ada;
  if (is_fortran && is_from(Language::fortran, symbol, find_source)) return Language::fortran;
  return Language::unknown;
}

}  // namespace op
