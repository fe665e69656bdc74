#include "utils/op-find-probes/probe_finder.h"

#include <absl/strings/str_join.h>
#include <elf.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libop/elf/go/go_module.h"
#include "libop/elf/symbols/symbol_index.h"
#include "libpp/report/symbol_patterns.h"
#include "libpp/symbolize/demangle.h"
#include "libpp/symbolize/dwarf/debug_info.h"
#include "libpp/symbolize/files/image_files.h"
#include "utils/op-find-probes/function_code.h"

namespace op {
namespace {

using FunctionNames = std::set<std::string>;

std::string shown_name(const Function& function) {
  return printable(demangle(function.name, Demangling::smart, function.language));
}

// "f, g, h and 2 more"
std::string some_names(const FunctionNames& names) {
  constexpr size_t kMostNamed = 3;
  if (names.size() <= kMostNamed) return absl::StrJoin(names, ", ");
  return fmt::format("{} and {} more",
                     absl::StrJoin(names.begin(), std::next(names.begin(), kMostNamed), ", "),
                     names.size() - kMostNamed);
}

// "f" for the compiler's copies, such as f.part.0 and f.constprop.0.
std::string_view original_name(std::string_view name) {
  for (const std::string_view mark : {".part.", ".constprop.", ".isra.", ".lto_priv.", ".llvm."}) {
    name = name.substr(0, name.find(mark));
  }
  return name;
}

class ProbeFinder {
 public:
  ProbeFinder(const std::string& path, const std::string& name,
              const std::vector<FunctionPattern>& patterns)
      : name_(printable(base_name(name))), patterns_(patterns), image_{.path = path} {}

  ProbeList find() && {
    elf_ = symbolizer_.binary();
    const std::optional<Architecture> architecture = architecture_of_binary();
    if (!architecture) return {};
    list_functions();
    // Demangling is most of the work, so each name is first held against all the patterns at once.
    std::vector<std::string> globs;
    for (const FunctionPattern& pattern : patterns_) globs.push_back(pattern.function);
    for (const auto& [address, function] : functions_) {
      if (names_function(globs, *function)) named_.push_back(function);
    }
    for (uint32_t index = 0; index < patterns_.size(); ++index) match(index, *architecture);
    note_copies();
    note("Not counted, since no probe can be put at the entry", without_entry_);
    note("Not counted, since the loader picks one of several variants by their own names",
         indirect_);
    note("Each turn of a loop at the entry counts as a call", looping_);
    note("Lines are not counted, for want of line numbers (-g) or of code that can be decoded",
         without_lines_);
    for (const auto& [offset, site] : sites_) list_.sites.push_back(site);
    return std::move(list_);
  }

 private:
  std::optional<Architecture> architecture_of_binary() const {
    if (elf_ == nullptr) return std::nullopt;
    if (elf_->machine() == EM_X86_64) return Architecture::x86_64;
    if (elf_->machine() == EM_386) return Architecture::x86_32;
    return elf_->machine() == EM_AARCH64 ? std::optional(Architecture::aarch64) : std::nullopt;
  }

  const Function* function_at(LinkAddress address) {
    const std::optional<FileOffset> offset = elf_->segments().offset_of(address);
    const Function* function = offset ? &symbolizer_.function_at(*offset) : nullptr;
    return function != nullptr && function->kind == Function::Kind::symbol ? function : nullptr;
  }

  void list_functions() {
    const FoundFile debug_file = finder_.find_debug_file(image_, files_.binary());
    const SymbolIndex index(*elf_, debug_file.elf.get(), kMaxTableBytes);
    for (const SymbolIndex::Entry& entry : index.after(LinkAddress())) {
      if (entry.type != STT_FUNC && entry.type != STT_GNU_IFUNC) continue;
      const Function* function = function_at(entry.start);
      if (function == nullptr) continue;
      functions_[function->address] = function;
      if (entry.type == STT_GNU_IFUNC) resolvers_.insert(function);
    }
    is_go_ = is_go_binary(*elf_);
    const Section* text = elf_->find_section(".text");
    if (!is_go_ || index.is_complete() || text == nullptr) return;
    // A stripped Go program still names its functions, in a table that is searched by address.
    constexpr uint64_t kGoAlignment = 16;
    for (LinkAddress at = text->address; at < text->range().end; at = at + kGoAlignment) {
      if (const Function* function = function_at(at)) functions_[function->address] = function;
    }
  }

  void match(uint32_t index, Architecture architecture) {
    const std::vector<std::string> glob{patterns_[index].function};
    std::string obstacle;
    bool is_matched = false;
    for (const Function* function : named_) {
      if (!names_function(glob, *function)) continue;
      if (resolvers_.contains(function)) {
        indirect_.insert(shown_name(*function));
        obstacle = fmt::format(
            "{} has several variants of it, of which the loader picks one. Count "
            "those, with a glob such as '*{}_*'",
            name_, printable(glob[0]));
      } else if (add_sites(*function, patterns_[index].counts_lines, architecture)) {
        is_matched = true;
      } else {
        obstacle = "no probe can be put at its entry in " + name_;
      }
    }
    if (is_matched) return list_.matched.push_back(index);
    if (patterns_[index].is_matched) return;
    const bool has_copies = suggest_names(index);
    if (obstacle.empty() && !has_copies && is_inlined(glob)) {
      obstacle = fmt::format(
          "every call of it in {} was inlined. Count its callers or their lines, "
          "or build with -fno-inline",
          name_);
    }
    if (!obstacle.empty()) list_.obstacles.emplace_back(index, obstacle);
  }

  bool add_sites(const Function& function, bool counts_lines, Architecture architecture) {
    const FunctionCode code(symbolizer_, function, architecture, is_go_);
    if (code.entry() == nullptr) {
      without_entry_.insert(shown_name(function));
      return false;
    }
    const auto site_of = [&](const FunctionCode::Step& step) -> ProbeSite& {
      const FileOffset offset = elf_->segments().offset_of(step.address).value_or(FileOffset());
      return sites_.try_emplace(offset, ProbeSite{offset, step.instruction.size}).first->second;
    };
    site_of(*code.entry()).is_entry = true;
    counted_.insert(&function);
    if (code.loops_to_entry()) looping_.insert(shown_name(function));
    if (!counts_lines) return true;
    const std::vector<const FunctionCode::Step*> steps = code.line_steps();
    if (steps.empty()) without_lines_.insert(shown_name(function));
    for (const FunctionCode::Step* step : steps) site_of(*step).is_line = true;
    return true;
  }

  // True if there are copies of the very function.
  bool suggest_names(uint32_t index) {
    constexpr int kMostSuggested = 3;
    const std::string& wanted = patterns_[index].function;
    std::vector<std::string> names;
    bool has_copies = false;
    for (const auto& [address, function] : functions_) {
      std::string name = shown_name(*function);
      if (name != wanted && original_name(name) == wanted) {
        list_.near_names.emplace_back(index, name);
        has_copies = true;
      }
      name.resize(std::min(name.find('(', 1), name.size()));
      if (name.ends_with("::" + wanted) || name.ends_with('.' + wanted)) {
        list_.near_names.emplace_back(index, name);
      } else if (name != wanted) {
        names.push_back(std::move(name));
      }
    }
    for (int left = kMostSuggested; left > 0; --left) {
      const std::optional<std::string> name = nearest(wanted, names);
      if (!name) break;
      list_.near_names.emplace_back(index, *name);
      std::erase(names, *name);
    }
    return has_copies;
  }

  // The mangled names of the functions that were inlined anywhere.
  const FunctionNames& inlined_functions() {
    if (inlined_) return *inlined_;
    inlined_.emplace();
    if (DebugInfo* info = files_.debug_info()) {
      for (const std::string_view name : info->inlined_names()) inlined_->emplace(name);
    }
    return *inlined_;
  }

  // Not worth the reading of every library's separate debug file.
  bool is_inlined(const std::vector<std::string>& glob) {
    return elf_->find_section(".debug_info") != nullptr &&
           std::ranges::any_of(inlined_functions(), [&](const std::string& name) {
             return names_function(glob, Function{.name = name});
           });
  }

  void note_copies() {
    if (counted_.empty()) return;
    FunctionNames inlined;
    std::set<std::string_view> counted_names;
    for (const Function* function : counted_) {
      counted_names.insert(function->name);
      const auto was_inlined = [&](const std::string& name) {
        return inlined_functions().contains(name) ||
               inlined_functions().contains(demangle(name).substr(0, demangle(name).find('(')));
      };
      if (was_inlined(function->name) || std::ranges::any_of(function->aliases, was_inlined)) {
        inlined.insert(shown_name(*function));
      }
    }
    note("Inlined at some call sites, where the calls are not counted", inlined);
    FunctionNames copies;
    for (const auto& [address, function] : functions_) {
      if (!counted_.contains(function) && counted_names.contains(original_name(function->name))) {
        copies.insert(shown_name(*function));
      }
    }
    note("Copies by the compiler are counted only if they are named too", copies);
  }

  void note(std::string_view what, const FunctionNames& names) {
    if (names.empty()) return;
    list_.notices.push_back(fmt::format("{}: {} in {}", what, some_names(names), name_));
  }

  const std::string name_;
  const std::vector<FunctionPattern>& patterns_;
  const Image image_;
  const BinaryFinder finder_{{}};
  ImageSymbolizer symbolizer_{0, image_, finder_};
  ImageFiles files_{image_, finder_};
  const ElfFile* elf_ = nullptr;
  bool is_go_ = false;
  std::map<LinkAddress, const Function*> functions_;
  std::vector<const Function*> named_;
  std::set<const Function*> resolvers_;  // of GNU indirect functions
  std::optional<FunctionNames> inlined_;

  std::set<const Function*> counted_;
  std::map<FileOffset, ProbeSite> sites_;
  FunctionNames without_entry_;
  FunctionNames indirect_;
  FunctionNames looping_;
  FunctionNames without_lines_;
  ProbeList list_;
};

}  // namespace

ProbeList find_probes(const std::string& path, const std::string& name,
                      const std::vector<FunctionPattern>& patterns) {
  return ProbeFinder(path, name, patterns).find();
}

}  // namespace op
