#include "libpp/output/xml/xml_symbols.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/output/text/columns.h"

namespace op {

void append_counts(pugi::xml_node parent, const Amounts& amounts, const XmlClasses& classes) {
  for (const Amounts::Entry& entry : amounts) {
    pugi::xml_node count = parent.append_child("count");
    const std::string& name = classes.names[entry.sample_class];
    if (!name.empty() || std::string_view(parent.name()) == "detaildata") {
      set_attribute(count, "class", name);
    }
    count.text() =
        fmt::format("\n{}", classes.measures[entry.sample_class].of(entry.amount)).c_str();
  }
}

pugi::xml_node XmlSymbolTables::append_symbol(pugi::xml_node parent, FunctionId function) {
  const auto [id, is_new] = ids_.try_emplace(function, entries_.size());
  if (is_new) entries_.push_back({.function = function});
  address_digits_ = std::max(address_digits_, address_digits(report_.profile.function(function)));
  const pugi::xml_node symbol = parent.append_child("symbol");
  set_attribute(symbol, "idref", id->second);
  return symbol;
}

void XmlSymbolTables::add_details(pugi::xml_node symbol, FunctionId function,
                                  const std::vector<Detail>& details) {
  std::vector<Detail>& all = entries_[ids_.at(function)].details;
  const size_t first = all.size();
  for (const Detail& detail : details) {
    for (const Amounts::Entry& entry : detail.amounts) {
      all.push_back({detail.address, detail.line});
      all.back().amounts.add(entry.sample_class, entry.amount);
    }
  }
  if (all.size() == first) return;
  set_attribute(symbol, "detaillo", std::to_string(first));
  set_attribute(symbol, "detailhi", std::to_string(all.size() - 1));
}

void XmlSymbolTables::write(pugi::xml_node profile, const std::vector<FunctionId>& order) {
  std::vector<uint32_t> ids;
  for (const FunctionId function : order) {
    const auto id = ids_.find(function);
    if (id == ids_.end() || std::exchange(entries_[id->second].listed, true)) continue;
    ids.push_back(id->second);
  }
  const pugi::xml_node symbols = profile.append_child("symboltable");
  for (const uint32_t id : ids) write_symbol(symbols, id);
  if (!report_.request.details) return;
  const pugi::xml_node details = profile.append_child("detailtable");
  for (uint32_t id = 0; id < entries_.size(); ++id) write_details(details, id);
  const pugi::xml_node bytes = profile.append_child("bytestable");
  for (const uint32_t id : ids) write_bytes(bytes, id);
}

void XmlSymbolTables::write_symbol(pugi::xml_node table, uint32_t id) const {
  const FunctionId function = entries_[id].function;
  const pugi::xml_node data = table.append_child("symboldata");
  set_attribute(data, "id", id);
  set_attribute(data, "name", report_.profile.name(function));
  const SourceLine start =
      report_.request.debug_info ? report_.profile.location(function) : SourceLine();
  if (start.known()) {
    set_attribute(data, "file", start.file);
    set_attribute(data, "line", start.line);
  }
  set_attribute(data, "startingaddr", hex_address(report_.profile.function(function).address));
}

void XmlSymbolTables::write_details(pugi::xml_node table, uint32_t id) const {
  const Entry& entry = entries_[id];
  const bool has_lines = report_.request.debug_info;
  const SourceLine start = has_lines ? report_.profile.location(entry.function) : SourceLine();
  pugi::xml_node list = table.append_child("symboldetails");
  set_attribute(list, "id", id);
  int64_t number = 0;
  for (const Detail& detail : entry.details) {
    const pugi::xml_node data = list.append_child("detaildata");
    set_attribute(data, "id", number++);
    set_attribute(data, "vmaoffset", hex_address(detail.address));
    if (has_lines && detail.line.known()) {
      if (detail.line.file != start.file) set_attribute(data, "file", detail.line.file);
      set_attribute(data, "line", detail.line.line);
    }
    append_counts(data, detail.amounts, classes_);
  }
}

void XmlSymbolTables::write_bytes(pugi::xml_node table, uint32_t id) const {
  const Function& function = report_.profile.function(entries_[id].function);
  if (function.ranges.empty()) return;
  const std::string code =
      report_.profile.symbolizer().image(function.image).code(function, function.ranges.front());
  if (code.empty()) return;
  pugi::xml_node bytes = table.append_child("bytes");
  set_attribute(bytes, "id", id);
  bytes.text() = ("\n" + absl::AsciiStrToUpper(to_hex(code))).c_str();
}

std::string XmlSymbolTables::hex_address(LinkAddress address) const {
  return fmt::format("{:0{}x}", address.value, address_digits_);
}

}  // namespace op
