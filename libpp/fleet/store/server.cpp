#include "libpp/fleet/store/server.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "libop/base/text.h"

namespace op::fleet {
namespace {

constexpr long kHttpOk = 200;

struct ServerException {
  uint64_t code = 0;
  std::string_view text;
};

// One that came after the reply had begun follows the rows that were sent by then.
std::optional<ServerException> exception_in(std::string_view body) {
  constexpr size_t kLongestException = 64 << 10;
  constexpr std::string_view kCode = "Code: ";
  constexpr std::string_view kText = "Exception: ";
  body.remove_prefix(body.size() - std::min(body.size(), kLongestException));
  const size_t code = body.find(kCode);
  const size_t text = body.find(kText, code);
  if (text == std::string_view::npos) return std::nullopt;
  const std::string_view digits = body.substr(code + kCode.size());
  return ServerException{
      parse_number(digits.substr(0, digits.find_first_not_of("0123456789"))).value_or(0),
      body.substr(text + kText.size())};
}

bool is_one_of(uint64_t code, std::initializer_list<uint64_t> codes) {
  return std::ranges::count(codes, code) != 0;
}

// The first line or two, which is where the server names a shard.
std::string shortened(std::string text) {
  constexpr size_t kLongestQuote = 300;
  text.resize(std::min({text.size(), text.find(", e.what()"), text.find("Stack trace")}));
  absl::RemoveExtraAsciiWhitespace(&text);
  std::ranges::replace(text, '\n', ' ');
  return printable(text.substr(0, kLongestQuote)) + (text.size() > kLongestQuote ? "..." : "");
}

}  // namespace

// The numbers are those of ClickHouse's system.errors.
void Server::refuse(const Reply& reply) const {
  const std::optional<ServerException> exception = exception_in(reply.body);
  const uint64_t code = exception ? exception->code : 0;
  const std::string said = shortened(
      without_secrets(std::string(exception ? exception->text : reply.body.substr(0, 4096))));
  if (is_one_of(code, {192, 193, 194, 195, 516}) || reply.status == 401) {
    fail("{} refused the login; check --user, and OPFLEET_PASSWORD or --password-file", name());
  }
  if (is_one_of(code, {60, 81})) {
    fail("{} lacks a table; check --database, or run opfleet init. It said: {}", name(), said);
  }
  if (is_one_of(code, {164, 497})) fail("{} does not let this user do that: {}", name(), said);
  if (is_one_of(code, {32, 198, 209, 210, 279})) {
    throw Outage(fmt::format("{} cannot reach one of its shards: {}", name(), said));
  }
  if (exception) throw Outage(fmt::format("{} failed with error {}: {}", name(), code, said));
  if (!reply.transport_error.empty()) {
    throw Outage(fmt::format("{} {}: {}",
                             reply.status == 0 ? "cannot reach" : "no whole reply from", name(),
                             without_secrets(reply.transport_error)));
  }
  if (reply.status != kHttpOk) {
    throw Outage(fmt::format("{} answered with HTTP status {}: {}", name(), reply.status, said));
  }
  throw Outage(fmt::format(
      "the reply of {} is cut short, past the limit of {} rows, or not from ClickHouse's HTTP port",
      name(), kMaxReplyRows));
}

void Server::execute(const Statement& statement) {
  const Reply reply = send(statement);
  // Only a statement for a whole cluster has a reply, in which each server tells how it went.
  const bool is_odd =
      statement.rows.empty() ? exception_in(reply.body).has_value() : !reply.body.empty();
  if (reply.status != kHttpOk || !reply.transport_error.empty() || is_odd) refuse(reply);
}

Rows Server::select(std::string_view shape, const std::string& sql,
                    std::optional<std::span<const uint64_t>> ids) {
  const Reply reply = send({.sql = sql + " FORMAT Native", .ids = ids});
  if (reply.status != kHttpOk || !reply.transport_error.empty()) refuse(reply);
  std::optional<Rows> rows = Rows::parse(reply.body, shape);
  if (!rows) refuse(reply);
  return std::move(*rows);
}

std::string sql_literal(std::string_view text) {
  std::string literal = "'";
  for (const char c : text) {
    literal += absl::ascii_isalnum(c) ? std::string(1, c) : "\\x" + to_hex({&c, 1});
  }
  return literal + "'";
}

}  // namespace op::fleet
