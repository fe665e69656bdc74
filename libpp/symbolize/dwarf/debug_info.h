#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <memory>
#include <string>
#include <vector>

#include "libop/elf/lines/line_table.h"
#include "libpp/symbolize/dwarf/inline_index.h"
#include "libpp/symbolize/dwarf/split_files.h"
#include "libpp/symbolize/files/binary_finder.h"
#include "libpp/symbolize/image_symbolizer.h"

namespace op {

// A function that was inlined, as DWARF describes it.
struct InlinedFunction {
  std::string_view name;  // mangled, if the compiler recorded that
  uint32_t line = 0;      // tells apart those that have only a plain name, such as operator()
  Dwarf_Die die{};
  uint32_t unit = 0;
};

struct InlinedCall {
  InlinedFunction callee;
  SourceLine call_site;
};

// The DWARF of one image, for one thread at a time. Only the units that are hit are decoded.
class DebugInfo {
 public:
  // `source` is the binary or its debug file. The arguments must outlive it.
  DebugInfo(const Image& image, const FoundFile& binary, const FoundFile& source,
            const BinaryFinder& finder);

  bool empty() const { return unit_ranges_.empty(); }

  SourceLine line_at(LinkAddress address);
  // Optimised code has several lines at a function's first address; this is the function's own.
  SourceLine entry_line(LinkAddress address);
  std::vector<InlinedCall> inlined_calls_at(LinkAddress address);  // outermost first
  // Of every inlined call, as in InlinedFunction. It decodes all the units.
  std::vector<std::string_view> inlined_names();
  SourceLine declaration(const InlinedFunction& function);

  // The .dwo, .dwp and dwz files that were needed so far.
  std::vector<UsedFile> supplements() const;
  std::vector<Path> missing_supplements() const;
  // Of a source file that a line has named, as it was compiled; empty if that was not recorded.
  std::string_view source_md5(std::string_view file) const;

 private:
  struct Lines {
    LineTable table;
    std::string_view directory;           // the compiler's
    std::vector<std::string_view> paths;  // by file number; empty until one is needed
  };
  struct Unit {
    Dwarf_Die die;
    Lines* lines = nullptr;
    bool indexed = false;
    std::unique_ptr<SplitUnit> split;
    std::unique_ptr<InlineIndex> inlines;
    std::optional<absl::flat_hash_map<LinkAddress, Dwarf_Die>> functions;  // by entry
  };

  void attach_alt_file(const Image& image, const FoundFile& source);
  void index_units();
  bool is_linked(LinkAddress address) const;
  void drop_discarded(std::vector<AddressRange>& ranges) const;
  std::optional<uint32_t> unit_at(LinkAddress address) const;
  static int declared_line(Unit& unit, LinkAddress entry);
  void index_inlines(Unit& unit);
  Lines& lines_of(Dwarf_Die& unit);
  Lines& lines_of(Unit& unit);
  SourceLine line_of(Lines& lines, const LineRow& row);
  std::string_view file_numbered(Lines& lines, uint64_t number);

  const ElfFile& source_;
  const BinaryFinder& finder_;
  uint64_t shift_;
  std::unique_ptr<DwarfFile> alt_;
  std::unique_ptr<DwarfFile> main_;
  std::optional<UsedFile> used_alt_;
  std::optional<Path> missing_alt_;
  SplitFiles split_files_;
  std::vector<Unit> units_;
  RangeIndex unit_ranges_;
  absl::flat_hash_map<const Dwarf_CU*, std::unique_ptr<Lines>> lines_;
  absl::node_hash_map<std::string, std::string_view> md5_by_path_;  // owns the paths
};

}  // namespace op
