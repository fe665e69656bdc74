// An input is the name of an OProfile sample file, an abi file, the file itself and a PID.jo.
#include <algorithm>

#include "libop/base/files/files.h"
#include "libop/base/files/output_tree.h"
#include "libop/session/legacy/jit_object.h"
#include "libop/session/legacy/legacy_session.h"
#include "libop/session/legacy/sample_file.h"
#include "libop/session/legacy/sample_name.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::fuzz {
namespace {

// A machine whose files are short, so that most changes to one matter.
constexpr char kSmallAbi[] =
    "sizeof_odb_key_t 8\nsizeof_odb_index_t 4\nsizeof_odb_value_t 4\nsizeof_odb_node_nr_t 4\n"
    "sizeof_odb_descr_t 8\nsizeof_odb_node_t 16\nsizeof_struct_opd_header 64\n"
    "offsetof_node_key 0\noffsetof_node_value 8\noffsetof_node_next 12\noffsetof_descr_size 0\n"
    "offsetof_descr_current_size 4\noffsetof_header_version 4\noffsetof_header_cpu_type 8\n"
    "offsetof_header_ctr_event 12\noffsetof_header_ctr_um 16\noffsetof_header_ctr_count 20\n"
    "offsetof_header_is_kernel 24\noffsetof_header_cpu_speed 28\noffsetof_header_mtime 36\n"
    "offsetof_header_cg_to_is_kernel 44\noffsetof_header_anon_start 48\n"
    "offsetof_header_cg_to_anon_start 56\nlittle_endian 1\n";

void read_as_session(const std::vector<std::pair<std::string, std::string_view>>& files) {
  const test::TempDir directory;
  const OutputTree tree(directory.path());
  const bool has_valid_names = accepts([&] {
    for (const auto& [name, bytes] : files) write_all(tree.create(name).get(), bytes, name);
  });
  if (!has_valid_names) return;
  const Session session = read_legacy_session(directory / "samples/current");
  require(session.info.ledger().balances(), "the ledger balances");
  require_storable(session.profile, session.info.metrics.size());
}

bool parse_legacy(std::string_view input) {
  const std::string path(take_part(input));
  const std::string_view abi = take_part(input);
  const std::string_view bytes = take_part(input);
  const std::optional<legacy::SampleName> name = legacy::parse_sample_name(path);
  require(std::ranges::is_sorted(legacy::parse_jit_object(input), {}, &SavedSymbol::offset),
          "symbols are in order");

  legacy::SampleFile file;
  std::string converted;
  if (!accepts([&] {
        file = abi.empty() ? legacy::parse_sample_file(bytes)
                           : legacy::parse_sample_file(bytes, legacy::parse_abi(abi));
        converted = legacy::serialize_sample_file(file);
      })) {
    return false;
  }
  require(legacy::parse_sample_file(converted).entries == file.entries, "converting keeps counts");
  if (!name) return false;
  read_as_session({{"abi", abi},
                   {"samples/current/" + path, bytes},
                   {"samples/current/" + name->dependents_folder +
                        (name->image.is_anonymous() ? name->image.jit_file : "unused.jo"),
                    input}});
  return true;
}

Inputs legacy_seeds() {
  const test::TempDir directory;
  test::run_ok({"gcc", "-c", "-xassembler", "-", "-o", directory / "7.jo"},
               {.input = "cold: .skip 16\nhot: .skip 16\n"});
  std::string small = "DAE\n\x13" + std::string(59 + 8 + 2 * 20, '\0');
  small[64] = small[68] = 2;  // room for two nodes, and both in use
  small[88] = small[96] = 5;  // the key and the count of the second
  const std::string usual = legacy::serialize_sample_file({.entries = {{8, 1}, {1ULL << 36, 3}}});
  const std::string foreign = kNextPart + kSmallAbi + kNextPart + small + kNextPart;
  return {"{root}/a/{dep}/{root}/a/{cg}/{kern}/b.ko/E.5000.0.all.all.all" + kNextPart + kNextPart +
              usual,
          "{kern}/vmlinux/{dep}/{kern}/vmlinux/TIMER.0.0.7.8.1" + foreign,
          "{root}/java/{dep}/{anon:anon}/7.0x0.0x80/E.1.0.all.all.all" + foreign +
              read_file(directory / "7.jo")};
}

}  // namespace

const Target kLegacyFile{"legacy_file", parse_legacy, legacy_seeds};

}  // namespace op::fuzz
