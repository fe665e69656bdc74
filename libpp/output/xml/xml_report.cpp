#include "libpp/output/xml/xml_report.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "libpp/output/xml/xml_symbols.h"
#include "libpp/report/views/call_graph.h"

namespace op {
namespace {

class XmlSink final : public pugi::xml_writer {
 public:
  explicit XmlSink(OutputStream& out) : out_(out) {}
  void write(const void* data, size_t size) override {
    out_.write({static_cast<const char*>(data), size});
  }

 private:
  OutputStream& out_;
};

// A flat report is a call graph without calls.
CallGraph build_xml_model(const Report& report) {
  const FlatOptions options{
      .details = report.request.details,
      .threshold = report.request.threshold.value_or(0),
      .order = {.keys = {SortKey::application, SortKey::image, SortKey::sample}}};
  if (report.view == View::calls) return build_call_graph(report.profile, options);
  CallGraph graph;
  for (FlatRow& row : build_flat_report(report.profile, options).rows) {
    graph.blocks.push_back(graph.nodes.size());
    graph.nodes.push_back({.row = std::move(row)});
  }
  return graph;
}

class XmlWriter {
 public:
  XmlWriter(const Report& report, pugi::xml_node root)
      : report_(report),
        selection_(report.profile.selection()),
        root_(root),
        by_thread_(std::any_of(selection_.classes.begin(), selection_.classes.end(),
                               [](const ClassKey& each) { return each.context.tid != kMerged; })),
        classes_(write_xml_setup(report, root)),
        graph_(build_xml_model(report)),
        tables_(report, classes_) {}

  void write() {
    gather_owners();
    if (by_thread_) {
      write_processes();
    } else {
      for (const ImageId application : applications_)
        write_binary(owners_.at(key_of(0, application)));
    }
    tables_.write(root_, table_order());
  }

 private:
  struct Module {
    ImageId image = 0;
    std::vector<const CallGraph::Node*> symbols;
  };
  // A <binary> or a <thread>.
  struct Owner {
    int32_t pid = kMerged;
    ImageId application = 0;
    int32_t tid = kMerged;
    std::vector<Module> modules;
    std::map<ImageId, Amounts> image_amounts;  // also of the symbols under the threshold
  };
  using OwnerKey = std::tuple<int32_t, ImageId, int32_t>;

  OwnerKey key_of(ClassId id, ImageId application) const {
    const ClassKey& sample_class = selection_.classes[id];
    return by_thread_ ? OwnerKey(sample_class.context.pid, application, sample_class.context.tid)
                      : OwnerKey(kMerged, application, kMerged);
  }

  void add_symbol(const OwnerKey& key, const CallGraph::Node& node) {
    const auto [entry, is_new] = owners_.try_emplace(key);
    Owner& owner = entry->second;
    if (is_new) {
      std::tie(owner.pid, owner.application, owner.tid) = key;
      applications_.push_back(owner.application);
    }
    const ImageId image = report_.profile.function(node.row.function).image;
    auto module = std::find_if(owner.modules.rbegin(), owner.modules.rend(),
                               [&](const Module& each) { return each.image == image; });
    if (module == owner.modules.rend()) {
      owner.modules.push_back({image, {&node}});
    } else if (module->symbols.back() != &node) {
      module->symbols.push_back(&node);
    }
  }

  void gather_owners() {
    for (const uint32_t block : graph_.blocks) {
      const CallGraph::Node& node = graph_.nodes[block];
      for (const Amounts* amounts : {&node.row.self, &node.caller_sum, &node.callee_sum}) {
        for (const Amounts::Entry& entry : *amounts) {
          add_symbol(key_of(entry.sample_class, node.row.application), node);
        }
      }
    }
    for (const Count& count : selection_.profile.counts) {
      const ClassId id = selection_.class_of(count);
      const auto owner = owners_.find(key_of(id, selection_.charged_application(count)));
      if (owner == owners_.end()) continue;
      owner->second.image_amounts[selection_.leaf_image(count)].add(classes_.of_class[id],
                                                                    amount_of(count));
    }
  }

  // The part of `amounts` that is the owner's, by XML's classes.
  Amounts part_of(const Owner& owner, const Amounts& amounts) const {
    Amounts part;
    for (const Amounts::Entry& entry : amounts) {
      if (key_of(entry.sample_class, 0) != OwnerKey(owner.pid, 0, owner.tid)) continue;
      part.add(classes_.of_class[entry.sample_class], entry.amount);
    }
    return part;
  }

  pugi::xml_node append_image(pugi::xml_node parent, const char* tag, ImageId image) const {
    const pugi::xml_node element = parent.append_child(tag);
    set_attribute(element, "name", selection_.profile.images[image].path);
    return element;
  }

  void write_binary(Owner& owner) {
    const pugi::xml_node binary = append_image(root_, "binary", owner.application);
    append_counts(binary, owner.image_amounts[owner.application], classes_);
    for (const Module& module : owner.modules) {
      if (module.image != owner.application) continue;
      for (const CallGraph::Node* node : module.symbols) write_symbol(binary, owner, *node);
    }
    for (const Module& module : owner.modules) {
      if (module.image != owner.application) write_module(binary, owner, module);
    }
  }

  void write_processes() {
    for (auto first = owners_.begin(); first != owners_.end();) {
      const auto end = std::find_if(first, owners_.end(), [&](const auto& other) {
        return other.second.pid != first->second.pid ||
               other.second.application != first->second.application;
      });
      pugi::xml_node process = root_.append_child("process");
      set_attribute(process, "pid", first->second.pid);
      set_attribute(process, "name", selection_.profile.images[first->second.application].path);
      // Like OProfile, it repeats the counts of each thread instead of adding them up.
      for (auto each = first; each != end; ++each) append_sum(process, each->second);
      for (; first != end; ++first) {
        Owner& owner = first->second;
        const pugi::xml_node thread = process.append_child("thread");
        set_attribute(thread, "tid", owner.tid);
        append_sum(thread, owner);
        for (const Module& module : owner.modules) write_module(thread, owner, module);
      }
    }
  }

  void append_sum(pugi::xml_node parent, const Owner& owner) const {
    Amounts sum;
    for (const auto& entry : owner.image_amounts) sum += entry.second;
    append_counts(parent, sum, classes_);
  }

  void write_module(pugi::xml_node parent, Owner& owner, const Module& module) {
    const pugi::xml_node element = append_image(parent, "module", module.image);
    append_counts(element, owner.image_amounts[module.image], classes_);
    for (const CallGraph::Node* node : module.symbols) write_symbol(element, owner, *node);
  }

  void write_symbol(pugi::xml_node parent, const Owner& owner, const CallGraph::Node& node) {
    pugi::xml_node symbol = tables_.append_symbol(parent, node.row.function);
    std::vector<Detail> details;
    for (const Detail& detail : node.row.details) {
      details.push_back({detail.address, detail.line, part_of(owner, detail.amounts)});
    }
    tables_.add_details(symbol, node.row.function, details);
    if (report_.view == View::calls) {
      const bool in_module = std::string_view(parent.name()) == "module";
      write_calls(symbol.append_child("callers"), owner, node.callers, in_module);
      write_calls(symbol.append_child("callees"), owner, node.callees, in_module);
    }
    append_counts(symbol, part_of(owner, node.row.self), classes_);
  }

  void write_calls(pugi::xml_node list, const Owner& owner,
                   const std::vector<CallGraph::Call>& calls, bool in_module) {
    for (const CallGraph::Call& call : calls) {
      const Amounts amounts = part_of(owner, *call.amounts);
      if (amounts.empty() && !call.is_self) continue;
      const FunctionId function = graph_.nodes[call.node].row.function;
      const pugi::xml_node symbol = tables_.append_symbol(
          in_module ? append_image(list, "module", report_.profile.function(function).image) : list,
          function);
      if (call.is_self) set_attribute(symbol, "self", "true");
      append_counts(symbol, amounts, classes_);
    }
  }

  std::vector<FunctionId> table_order() const {
    std::vector<FunctionId> order;
    for (const uint32_t block : graph_.blocks) {
      const CallGraph::Node& node = graph_.nodes[block];
      order.push_back(node.row.function);
      for (const auto* calls : {&node.callers, &node.callees}) {
        for (const CallGraph::Call& call : *calls) {
          order.push_back(graph_.nodes[call.node].row.function);
        }
      }
    }
    return order;
  }

  const Report& report_;
  const Selection& selection_;
  pugi::xml_node root_;
  bool by_thread_;
  XmlClasses classes_;
  CallGraph graph_;
  XmlSymbolTables tables_;
  std::map<OwnerKey, Owner> owners_;
  std::vector<ImageId> applications_;  // of the owners, in the order of their rows
};

void write_xml(const Report& report, OutputStream& out) {
  pugi::xml_document document;
  XmlWriter(report, document.append_child("profile")).write();
  out.write("<?xml version=\"1.0\" ?>\n");
  XmlSink sink(out);
  document.save(sink, "", pugi::format_indent | pugi::format_no_declaration);
}

void check_xml_request(const ReportRequest& request, Flags given) {
  using namespace flag;
  refuse_if((given & kComparison) != 0, "differential profiles are incompatible with --xml");
  refuse_if(request.debug_info && !request.tree && (given & (kInStacks | kDetails)) == 0,
            "--debug-info and --accumulated are meaningless without --symbols");
  refuse_if(request.accumulated, "--accumulated is incompatible with --xml");
  refuse_if(request.global_percent, "--global-percent is incompatible with --xml");
  refuse_if(request.tree || request.inclusive,
            "--tree and --inclusive are incompatible with --xml");
}

}  // namespace

Format xml_format() {
  using namespace flag;
  constexpr Flags kTakes = kSymbols | kInline | kDebugInfo | kAddress | kLongNames | kThreshold;
  return {.name = "xml",
          .endings = {".xml"},
          .views = {{View::calls, kCallGraph, kTakes, write_xml},
                    {View::details, kDetails, kTakes, write_xml},
                    {.view = View::functions, .takes = kTakes, .write = write_xml}},
          .quiet = true,  // for Eclipse
          .check = check_xml_request};
}

}  // namespace op
