#include "libpp/symbolize/image_symbolizer.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <deque>

#include "libop/session/image_traits.h"
#include "libpp/symbolize/dwarf/debug_info.h"
#include "libpp/symbolize/files/image_files.h"
#include "libpp/symbolize/go_source.h"
#include "libpp/symbolize/resolved_code.h"
#include "libpp/symbolize/saved_code.h"

namespace op {
class ImageSymbolizer::State {
 public:
  State(ImageId id, const Image& image, const BinaryFinder& finder)
      : image(image),
        traits(traits_of(image)),
        files(image, finder),
        resolved(id, image, finder.resolved_names(image)),
        id_(id) {}

  // Where the offset is in the binary, if that is at hand.
  std::optional<LinkAddress> binary_address(FileOffset offset) {
    const ElfFile* elf = files.binary().elf.get();
    if (elf == nullptr) return std::nullopt;
    if (traits.lookup == ImageTraits::Lookup::module_file) return module_address(*elf, offset);
    if (traits.is_kernel) return kernel_start(*elf) + offset.value;
    return elf->segments().address_of(offset);
  }

  LinkAddress shown_address(FileOffset offset) {
    if (const std::optional<LinkAddress> address = binary_address(offset)) return *address;
    if (image.region) return LinkAddress(image.region->start.value + offset.value);
    const SavedSymbol* saved = find_saved_symbol(image, offset);
    if (saved == nullptr) return LinkAddress(offset.value);
    return saved_code_.start_of(*saved) + (offset - saved->offset);
  }

  const Function* binary_function(LinkAddress address) {
    SymbolTable* symbols = files.symbols();
    const std::optional<AddressRange> piece = symbols ? symbols->piece_at(address) : std::nullopt;
    if (!piece) return nullptr;
    if (const auto known = by_start_.find(piece->start); known != by_start_.end()) return *known;
    if (const auto known = by_part_.find(piece->start); known != by_part_.end())
      return known->second;

    CodeSymbol symbol = symbols->describe(*piece);
    const AddressRange entry = symbol.ranges.front();
    const Function* same = resolved.function_entered_at(entry.start);
    if (same != nullptr && (same->kind == Function::Kind::symbol || symbol.name.empty()))
      return same;
    const Function* function = *by_start_.lazy_emplace(entry.start, [&](const auto& insert) {
      const bool is_named = !symbol.name.empty();
      insert(&add(
          {.kind = is_named ? Function::Kind::symbol : Function::Kind::unnamed,
           .name = is_named ? std::move(symbol.name) : fmt::format("fn_{:#x}", entry.start.value),
           .aliases = {symbol.aliases.begin(), symbol.aliases.end()},
           .address = entry.start,
           .size = entry.size(),
           .ranges = {symbol.ranges.begin(), symbol.ranges.end()}}));
    });
    if (piece->start != entry.start) by_part_[piece->start] = function;
    return function;
  }

  const Function& saved_function(const SavedSymbol& saved) {
    const std::span<const SavedCode::Piece> pieces = saved_code_.pieces_with(saved);
    const Function*& function = by_saved_symbol_[pieces.front().symbol];
    if (function == nullptr) {
      Function made{.name = saved.name,
                    .address = shown_address(pieces.front().symbol->offset),
                    .size = pieces.front().range.size()};
      for (const SavedCode::Piece& piece : pieces) {
        const LinkAddress start = shown_address(piece.symbol->offset);
        made.ranges.push_back({start, start + piece.range.size()});
      }
      function = &add(std::move(made));
      saved_pieces_[function] = pieces;
    }
    return *function;
  }

  const Function& inlined_function(const InlinedFunction& callee) {
    const Function*& function = by_inlined_name_[{callee.name, callee.line}];
    if (function == nullptr) {
      function = &add({.kind = Function::Kind::inlined, .name = std::string(callee.name)}, &callee);
      inlined_origins_[function] = callee;
    }
    return *function;
  }

  const Function& rest() {
    if (rest_ == nullptr) {
      const bool lost_legacy_binary = image.identity.mtime_s != 0 && !files.binary();
      rest_ =
          &add({.kind = Function::Kind::rest,
                .name = traits.is_its_own_symbol || lost_legacy_binary ? image.path : kNoSymbols});
    }
    return *rest_;
  }

  // Nothing unless the function is a saved one. The piece is the one that holds the address.
  std::optional<SavedCode::Piece> saved_piece_of(const Function& function,
                                                 LinkAddress address) const {
    const auto found = saved_pieces_.find(&function);
    if (found == saved_pieces_.end()) return std::nullopt;
    if (const SavedCode::Piece* piece = piece_at(found->second, address)) return *piece;
    return SavedCode::Piece{found->second.front().symbol, function.ranges.front()};
  }

  const InlinedFunction& origin_of(const Function& function) const {
    return inlined_origins_.at(&function);
  }

  // Null unless the binary is Go's.
  GoSource* go() {
    if (!go_) go_ = files.binary() ? GoSource::open(id_, *files.binary().elf) : nullptr;
    return go_->get();
  }

  DebugInfo* lines() {
    files.note_lines_wanted();
    return files.debug_info();
  }

  SourceLine binary_line(LinkAddress address) {
    if (const auto line = go() != nullptr ? go()->line_at(address) : std::nullopt) return *line;
    return lines() != nullptr ? lines()->line_at(address) : SourceLine();
  }

  const Image& image;
  const ImageTraits& traits;
  ImageFiles files;
  const ResolvedCode resolved;
  bool needs_binary = false;  // for more than resolved names can give

 private:
  // Lets a set of functions be searched by their entry, at half the memory of a map.
  struct ByEntry {
    using is_transparent = void;

    static LinkAddress entry(LinkAddress address) { return address; }
    static LinkAddress entry(const Function* function) { return function->address; }
    template <typename Key>
    size_t operator()(Key key) const {
      return absl::Hash<LinkAddress>()(entry(key));
    }
    template <typename A, typename B>
    bool operator()(A a, B b) const {
      return entry(a) == entry(b);
    }
  };

  const Function& add(Function function, const InlinedFunction* origin = nullptr) {
    function.image = id_;
    if (LanguageEvidence* languages = files.languages()) {
      function.language = languages->language_of(function.name, [&] {
        DebugInfo* info = files.debug_info();
        if (info == nullptr) return std::string_view();
        return (origin != nullptr ? info->declaration(*origin) : info->entry_line(function.address))
            .file;
      });
    }
    return functions_.emplace_back(std::move(function));
  }

  // Our offsets count from _text, and OProfile's from .text. They differ on Arm.
  LinkAddress kernel_start(const ElfFile& vmlinux) {
    if (!kernel_start_ && image.identity.mtime_s == 0) {
      kernel_start_ = files.symbols()->address_of("_text");
    }
    if (!kernel_start_) {
      const Section* text = vmlinux.find_section(".text");
      kernel_start_ = text != nullptr ? text->address : LinkAddress();
    }
    return *kernel_start_;
  }

  // The kernel lays out a module's sections as it likes, so saved symbols are matched by name.
  std::optional<LinkAddress> module_address(const ElfFile& module, FileOffset offset) {
    if (const SavedSymbol* saved = find_saved_symbol(image, offset)) {
      const auto [start, is_new] = module_starts_.try_emplace(saved);
      if (is_new) start->second = files.symbols()->address_of(saved->name);
      if (!start->second) return std::nullopt;
      return *start->second + (offset - saved->offset);
    }
    const Section* text = module.find_section(".text");
    if (text == nullptr || offset.value >= text->size) return std::nullopt;
    return LinkAddress(offset.value);
  }

  ImageId id_;
  SavedCode saved_code_{image};
  std::deque<Function> functions_;
  const Function* rest_ = nullptr;
  absl::flat_hash_set<const Function*, ByEntry, ByEntry> by_start_;
  absl::flat_hash_map<LinkAddress, const Function*> by_part_;  // such as NAME.cold
  absl::flat_hash_map<const SavedSymbol*, const Function*> by_saved_symbol_;
  absl::flat_hash_map<std::pair<std::string_view, uint32_t>, const Function*> by_inlined_name_;
  absl::flat_hash_map<const Function*, std::span<const SavedCode::Piece>> saved_pieces_;
  absl::flat_hash_map<const Function*, InlinedFunction> inlined_origins_;
  absl::flat_hash_map<const SavedSymbol*, std::optional<LinkAddress>> module_starts_;
  std::optional<LinkAddress> kernel_start_;
  std::optional<std::unique_ptr<GoSource>> go_;
};

ImageSymbolizer::ImageSymbolizer(ImageId id, const Image& image, const BinaryFinder& finder)
    : state_(std::make_unique<State>(id, image, finder)) {}

ImageSymbolizer::~ImageSymbolizer() = default;

const Image& ImageSymbolizer::image() const {
  return state_->image;
}

LinkAddress ImageSymbolizer::address_of(FileOffset offset) {
  if (const auto* place = state_->resolved.place_at(offset)) return place->address;
  return state_->shown_address(offset);
}

const Function& ImageSymbolizer::function_at(FileOffset offset) {
  const ResolvedCode::Place* place = state_->resolved.place_at(offset);
  const Function* resolved = place != nullptr ? place->chain.front().function : nullptr;
  if (resolved != nullptr && resolved->kind == Function::Kind::symbol) return *resolved;
  const std::optional<LinkAddress> address = state_->binary_address(offset);
  const Function* function = address ? state_->binary_function(*address) : nullptr;
  if (function != nullptr && function->kind == Function::Kind::symbol) return *function;
  if (GoSource* go = state_->go(); go != nullptr && address) {
    if (const Function* named = go->function_at(*address)) return *named;
  }
  if (const SavedSymbol* saved = find_saved_symbol(image(), offset)) {
    return state_->saved_function(*saved);
  }
  state_->files.note_nameless_code();
  if (function == nullptr) function = resolved;
  return function != nullptr ? *function : state_->rest();
}

SourceLine ImageSymbolizer::line_at(FileOffset offset) {
  const ResolvedCode::Place* place = state_->resolved.place_at(offset);
  if (place != nullptr && place->line().known()) return place->line();
  if (const std::optional<LinkAddress> address = state_->binary_address(offset)) {
    return state_->binary_line(*address);
  }
  state_->lines();
  const SavedSymbol* saved = find_saved_symbol(image(), offset);
  return saved != nullptr ? saved_line(image(), *saved, offset - saved->offset) : SourceLine();
}

SourceLine ImageSymbolizer::line_at(const Function& function, LinkAddress address) {
  if (GoSource* go = state_->go()) {
    if (const std::optional<SourceLine> line = go->line_at(address)) return *line;
  }
  DebugInfo* lines = state_->lines();
  if (const auto piece = state_->saved_piece_of(function, address)) {
    return saved_line(image(), *piece->symbol, address - piece->range.start);
  }
  return lines != nullptr ? lines->line_at(address) : SourceLine();
}

std::vector<InlineFrame> ImageSymbolizer::inline_chain_at(FileOffset offset) {
  std::vector<InlineFrame> chain = {{&function_at(offset), {}}};
  if (const auto* place = state_->resolved.place_at(offset); place && place->line().known()) {
    chain.front().location = place->chain.front().location;
    chain.insert(chain.end(), place->chain.begin() + 1, place->chain.end());
    return chain;
  }
  const std::optional<LinkAddress> address = state_->binary_address(offset);
  GoSource* go = state_->go();
  if (go != nullptr && address && go->add_inlined_calls(chain, *address)) return chain;
  DebugInfo* lines = state_->lines();
  if (lines != nullptr && address) {
    for (const InlinedCall& call : lines->inlined_calls_at(*address)) {
      chain.back().location = call.call_site;
      chain.push_back({&state_->inlined_function(call.callee), {}});
    }
  }
  chain.back().location = line_at(offset);
  return chain;
}

SourceLine ImageSymbolizer::location_of(const Function& function) {
  if (state_->resolved.owns(function)) {
    const SourceLine line = state_->resolved.location_of(function);
    if (line.known() || function.kind == Function::Kind::inlined) return line;
  }
  if (GoSource* go = state_->go()) {
    if (const std::optional<SourceLine> line = go->location_of(function)) return *line;
  }
  DebugInfo* lines = state_->lines();
  if (const auto piece = state_->saved_piece_of(function, function.address)) {
    const SavedSymbol* saved = piece->symbol;
    return saved_line(image(), *saved, saved->lines.empty() ? 0 : saved->lines.front().offset);
  }
  if (lines == nullptr || function.kind == Function::Kind::rest) return {};
  if (function.kind == Function::Kind::inlined) {
    return lines->declaration(state_->origin_of(function));
  }
  return lines->entry_line(function.address);
}

std::string ImageSymbolizer::code(const Function& function, const AddressRange& range) {
  if (const auto piece = state_->saved_piece_of(function, range.start)) {
    const SavedSymbol* saved = piece->symbol;
    const uint64_t start = range.start - piece->range.start;
    return start < saved->code.size() ? saved->code.substr(start, range.size()) : std::string();
  }
  const Section* section = binary() != nullptr ? binary()->code_section_at(range.start) : nullptr;
  if (binary() == nullptr || (section != nullptr && !section->has_contents())) return {};
  return binary()->read(range.start, range.size());
}

const ElfFile* ImageSymbolizer::binary() {
  state_->needs_binary = true;
  return state_->files.binary().elf.get();
}

Path ImageSymbolizer::binary_path() {
  return state_->files.binary().path;
}

bool ImageSymbolizer::was_rebuilt() {
  return state_->files.was_rebuilt();
}

std::string_view ImageSymbolizer::source_md5(std::string_view file) {
  const DebugInfo* lines = state_->files.debug_info();
  return lines != nullptr ? lines->source_md5(file) : std::string_view();
}

const std::vector<ResolvedNames>& ImageSymbolizer::resolved_names() const {
  return state_->resolved.sources();
}

std::vector<ImageProblem> ImageSymbolizer::problems() const {
  if (!state_->resolved.empty() && !state_->needs_binary) return {};
  return state_->files.problems();
}

bool ImageSymbolizer::is_stripped() const {
  return state_->files.is_stripped();
}

std::vector<UsedFile> ImageSymbolizer::used_files() {
  return state_->files.used_files();
}

}  // namespace op
