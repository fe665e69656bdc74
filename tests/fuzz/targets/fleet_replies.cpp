// What a ClickHouse server, or something in its place, answers to the queries of a pull.
#include "libop/session/format/manifest.h"
#include "libop/session/reading/session_reader.h"
#include "libop/session/resolved_names.h"
#include "libpp/fleet/pull/puller.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/paths.h"

namespace op::fuzz {
namespace {

class ScriptedServer final : public fleet::Server {
 public:
  explicit ScriptedServer(std::string_view replies) : replies_(replies) {}

  std::string name() const override { return "the server"; }
  fleet::Reply send(const fleet::Statement& /*statement*/) override {
    return {200, std::string(take_part(replies_)), {}};
  }
  std::string without_secrets(std::string text) const override { return text; }

 private:
  std::string_view replies_;
};

bool pull_from_replies(std::string_view input) {
  const test::TempDir scratch;
  const SessionDirectory directory(scratch.path(), SessionDirectory::Policy::personal);
  ScriptedServer server(input);
  const auto pull = [&] {
    fleet::pull({server, "db"}, {}, {}, directory, [](std::string_view) {});
  };
  if (!accepts(pull)) {
    require(!directory.has_session(kCurrentSession), "a failed pull leaves no session");
    return false;
  }
  require(read_session(scratch / "samples/current").warnings.empty(), "a pulled session is sound");
  return true;
}

// One row, with columns of the kinds that `shape` has.
template <typename... Values>
std::string reply_of(std::string_view shape, const Values&... values) {
  constexpr std::string_view kTypes[] = {"UInt64", "String", "Array(UInt64)", "Array(String)"};
  std::vector<fleet::ColumnType> columns;
  for (const char letter : shape)
    columns.push_back({"c", kTypes[std::string_view("ntNT").find(letter)]});
  fleet::Rows rows(columns);
  rows.add(values...);
  return rows.encode() + kNextPart;
}

Inputs reply_seeds() {
  using Numbers = std::vector<uint64_t>;
  using Texts = std::vector<std::string>;
  const Numbers identity(6);
  const std::string manifest =
      encode_manifest({.info = {.metrics = {{.name = "E"}}, .runs = {{}}}});
  const std::string names =
      encode_resolved_names({{"a.c"},
                             {{.name = "f", .bounds = {16, 32}}},
                             {{FileOffset(20), LinkAddress(20), {{0, {0, 3}}}}}});
  return {reply_of("nntn", 1, 30, "", 1) +
          reply_of("nntTtnnnnnn", 7, 20000, "web", Texts{"k=v"}, "E", 8, 0, 1728000000, 1728000060,
                   1, 2) +
          reply_of("nt", 8, manifest) + reply_of("nnnnnnnn", 4, 5, 6, 7, 28800000, 60, 2, 200) +
          reply_of("nttNnnntnTTN", 4, "/a", "id", identity, 1, 1, 1, "t", 1, Texts{"n"},
                   Texts{"-3"}, Numbers{1}) +
          reply_of("nnN", 5, 0, Numbers{6, 6}) +
          reply_of("nttNnnt", 6, "/a", "id", identity, 20, 0, names)};
}

}  // namespace

const Target kFleetReplies{"fleet_replies", pull_from_replies, reply_seeds};

}  // namespace op::fuzz
