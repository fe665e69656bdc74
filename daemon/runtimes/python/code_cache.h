#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>

#include "daemon/runtimes/python/function.h"
#include "daemon/runtimes/python/lines.h"
#include "daemon/runtimes/python/memory.h"

namespace op::python {

struct Code {
  std::shared_ptr<Function> function;  // null for the interpreter's own scaffolding
  Lines lines;
};

// The code objects of one process, by address. An object may be freed and another put in its place,
// strings and all, so an entry is compared with the memory each time that it is used.
class CodeCache {
 public:
  CodeCache(const Layout& layout, Qualifier qualifier)
      : layout_(layout), qualifier_(std::move(qualifier)) {}

  // Tells the view what find() will look at.
  void expect(uint64_t address, MemoryView& view) const;
  // Null if no code object is there. It is valid until the next call.
  const Code* find(uint64_t address, MemoryView& view);

 private:
  struct Header {
    uint64_t type = 0;
    uint64_t file = 0;
    uint64_t name = 0;
    uint64_t line_table = 0;
    int32_t first_line = 0;
    uint32_t version = 0;

    bool operator==(const Header&) const = default;
  };
  struct Evidence {
    uint64_t address = 0;
    std::string bytes;
  };
  struct Entry {
    Header header;
    std::vector<Evidence> evidence;  // none if it has a version
    Code code;
  };

  Header read_header(uint64_t address, MemoryView& view) const;
  bool is_code_type(uint64_t type, MemoryView& view);
  std::optional<std::string> read_string(uint64_t address, MemoryView& view,
                                         std::vector<Evidence>& evidence) const;
  std::optional<Entry> read_entry(const Header& header, MemoryView& view);

  const Layout& layout_;
  const Qualifier qualifier_;
  uint64_t code_type_ = 0;
  absl::flat_hash_map<uint64_t, Entry> entries_;
  size_t bytes_ = 0;  // roughly, of all the entries since it was last emptied
};

}  // namespace op::python
