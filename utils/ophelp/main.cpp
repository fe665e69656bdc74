#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "libop/perf/event_open.h"
#include "utils/ophelp/listing_xml.h"
#include "utils/ophelp/queries.h"

namespace op {
namespace {

using Query = std::function<std::string(const EventCatalog&, const Arguments&)>;

struct HelpRequest {
  std::string cpu_type;
  std::string search;
  bool xml = false;
  Query query;  // unset: the listing, or the code of the one event that is named
};

void declare_options(Options& options, HelpRequest& request) {
  const auto ask = [&](Options::Name name, std::string help, const Query& query) {
    options.flag(std::move(name), std::move(help), [&request, query] { request.query = query; });
  };
  const auto ask_of_cpu = [&](const Options::Name& name, std::string help,
                              std::string (*query)(const EventCatalog&)) {
    ask(name, std::move(help), [name, query](const EventCatalog& catalog, const Arguments& events) {
      if (!events.empty()) fail("--{} takes no event", name.long_name);
      return query(catalog);
    });
  };
  options.value({"cpu-type", 'c'}, "TYPE", "answer for that CPU, such as i386/haswell",
                request.cpu_type);
  ask_of_cpu({"get-cpu-type", 'r'}, "print the CPU's name",
             [](const EventCatalog& catalog) { return catalog.cpu().name + "\n"; });
  ask_of_cpu({"get-default-event", 'd'}, "print the event that is used when none is given",
             default_event_line);
  ask({"check-events", 'e'}, "check the events, and print a counter number for each",
      counter_assignment);
  ask({"unit-mask", 'u'}, "print the unit mask that the event would use", unit_mask_line);
  ask({"extra-mask", 'E'}, "print the edge, invert and threshold bits that its mask implies",
      extra_mask_line);
  options.value({"callgraph"}, "DEPTH", "no effect: minimum counts are the same with call graphs",
                [](const std::string& depth) {
                  if (!parse_number(depth)) fail("\"{}\" is not a number", printable(depth));
                });
  options.flag({"xml", 'X'}, "list the events as XML", request.xml);
  options.begin_additions();
  options.value({"search"}, "WORD", "list only the events, tracepoints too, that mention it",
                request.search);
  ask({"encode"}, "print what the kernel is asked for, for each event", encoding_lines);
  ask_of_cpu({"list-cpu-types"}, "list what --cpu-type takes",
             [](const EventCatalog&) { return cpu_type_list(); });
}

std::string answer(const HelpRequest& request, const Arguments& operands) {
  const EventCatalog catalog =
      request.cpu_type.empty() ? EventCatalog() : EventCatalog::for_cpu_type(request.cpu_type);
  if ((request.xml || !request.search.empty()) && (request.query || !operands.empty())) {
    fail("--xml and --search apply only to the listing");
  }
  if (request.query) return request.query(catalog, operands);
  if (operands.size() > 1) fail("give one event's name, or use --check-events");
  if (!operands.empty()) return event_code_line(catalog, operands[0]);

  const EventListing listing = collect_events(catalog, try_event_either_way, request.search);
  if (listing.entries.empty()) {
    fail("no event that {} mentions \"{}\"",
         request.cpu_type.empty() ? "this machine can count" : "that CPU has",
         printable(request.search));
  }
  return request.xml ? format_listing_xml(listing) : format_listing(listing);
}

int run_ophelp(const Arguments& arguments) {
  HelpRequest request;
  Options options({.name = "ophelp",
                   .operands = "[EVENT...]",
                   .summary = "Lists and checks the events that can be sampled and counted.",
                   .examples = "ophelp\n"
                               "ophelp --search=tlb\n"
                               "ophelp -c x86-64/hammer -e DATA_CACHE_MISSES:500"});
  declare_options(options, request);
  if (const auto operands = options.parse(arguments)) print_result(answer(request, *operands));
  return 0;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
  return op::run_main("ophelp", argc, argv, op::run_ophelp);
}
