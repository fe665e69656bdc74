#include "libpp/fleet/store/setup.h"

#include <absl/strings/str_join.h>

#include <set>

#include "libop/base/clock.h"
#include "libop/base/text.h"

namespace op::fleet {
namespace {

constexpr char kLocalSuffix[] = "_local";

uint64_t number_from(Server& server, const std::string& sql) {
  const Rows rows = server.select("n", sql);
  return rows.size() == 0 ? 0 : rows[0].number();
}

// Where the rows are kept.
class Layout {
 public:
  Layout(const Store& store, std::string cluster) : store_(store), cluster_(std::move(cluster)) {
    if (cluster_.empty()) return;
    require_plain_name(cluster_);
    const Rows members = store.server().select(
        "n",
        "SELECT toUInt32(shard_num) FROM system.clusters WHERE cluster = " + sql_literal(cluster_));
    if (members.size() == 0) {
      fail("{} knows no cluster {}; see remote_servers in its configuration", store.server().name(),
           cluster_);
    }
    std::set<uint64_t> shards;
    for (size_t row = 0; row < members.size(); ++row) shards.insert(members[row].number());
    has_replicas_ = shards.size() < members.size();
    // A server has this table only if it has a ZooKeeper or a Keeper.
    has_keeper_ = number_from(store.server(),
                              "SELECT count() FROM system.tables WHERE database = 'system' AND "
                              "name = 'zookeeper'") != 0;
    if (has_replicas_ && !has_keeper_) {
      fail(
          "the cluster {} has replicas, which need ZooKeeper or ClickHouse Keeper, and {} has "
          "neither",
          cluster_, store.server().name());
    }
  }

  // Whether a statement reaches the cluster's other servers.
  bool reaches_all() const { return cluster_.empty() || has_keeper_; }

  void create_tables() const {
    run(fmt::format("CREATE DATABASE IF NOT EXISTS `{}`{}", store_.database(), on_cluster()));
    for (const Table* table : kTables) {
      run(fmt::format(
          "CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = {}{} ORDER BY {} SETTINGS index_granularity "
          "= {}",
          holder(*table), columns_of(*table), engine_of(*table),
          table->partition.empty() ? "" : fmt::format(" PARTITION BY {}", table->partition),
          table->key, table->rows_per_granule));
      if (cluster_.empty()) continue;
      run(fmt::format(
          "CREATE TABLE IF NOT EXISTS {}{} ({}) ENGINE = Distributed('{}', '{}', '{}{}', {})",
          store_.name_of(*table), on_cluster(), columns_of(*table), cluster_, store_.database(),
          table->name, kLocalSuffix, table->shard_key));
    }
  }

  // With a day to spare, since the server counts days in its own time zone.
  void set_lifetimes(uint32_t keep_days) const {
    for (const Table* table : kTables) {
      if (table->partition.empty()) continue;
      run(fmt::format("ALTER TABLE {} MODIFY TTL {} + INTERVAL {} DAY", holder(*table),
                      table->partition, keep_days + table->partition_days + 1));
    }
  }

  size_t drop_before(const Table& table, uint32_t first_day) const {
    const Rows old = store_.server().select(
        "t", fmt::format("SELECT DISTINCT toString({0}) FROM {1} WHERE {0} <= toDate({2})",
                         table.partition, store_.name_of(table, reaches_all() ? "" : kLocalSuffix),
                         first_day - std::min(first_day, table.partition_days)));
    for (size_t row = 0; row < old.size(); ++row) {
      run(fmt::format("ALTER TABLE {} DROP PARTITION {}", holder(table),
                      sql_literal(old[row].text())));
    }
    return old.size();
  }

 private:
  void run(std::string sql) const { store_.server().execute({.sql = std::move(sql)}); }

  std::string on_cluster() const {
    return has_keeper_ ? fmt::format(" ON CLUSTER `{}`", cluster_) : "";
  }

  std::string holder(const Table& table) const {
    return store_.name_of(table, cluster_.empty() ? "" : kLocalSuffix) + on_cluster();
  }

  static std::string columns_of(const Table& table) {
    return absl::StrJoin(table.columns, ", ", [](std::string* out, const ColumnType& column) {
      *out += fmt::format("`{}` {}", column.name, column.type);
    });
  }

  std::string engine_of(const Table& table) const {
    if (!has_replicas_) return fmt::format("ReplacingMergeTree({})", table.version);
    return fmt::format(
        "ReplicatedReplacingMergeTree('/clickhouse/tables/{{shard}}/{}/{}', '{{replica}}'{}{})",
        store_.database(), table.name, table.version.empty() ? "" : ", ", table.version);
  }

  const Store& store_;
  const std::string cluster_;
  bool has_replicas_ = false;
  bool has_keeper_ = false;
};

bool has_lifetimes(Server& server) {
  constexpr uint64_t kFirstWithTtl = 20;
  return number_from(server, "SELECT toUInt32(splitByChar('.', version())[1])") >= kFirstWithTtl;
}

// The cluster that this server's tables were made for: nothing if it has none yet.
std::optional<std::string> existing_cluster(const Store& store) {
  const Rows found = store.server().select(
      "t", fmt::format("SELECT engine_full FROM system.tables WHERE database = {} AND name = '{}'",
                       sql_literal(store.database()), kAbout.name));
  if (found.size() == 0) return std::nullopt;
  const std::string_view engine = found[0].text();
  const std::vector<std::string> words = split(engine.substr(0, engine.find(',')), '\'');
  return engine.starts_with("Distributed") && words.size() > 1 ? words[1] : "";
}

// Without a keeper, each server of a cluster is set up by itself.
bool others_have_tables(const Store& store, const std::string& cluster) {
  const auto count = [&](std::string_view table, std::string_view more) {
    return number_from(
        store.server(),
        fmt::format("SELECT count() FROM cluster('{}', system, {}){}", cluster, table, more));
  };
  return count("one", "") ==
         count("tables", fmt::format(" WHERE database = {} AND name = '{}'",
                                     sql_literal(store.database()), kAbout.name));
}

}  // namespace

void set_up(const Store& store, const SetupRequest& request, const Notify& notify) {
  Server& server = store.server();
  const std::optional<std::string> existing = existing_cluster(store);
  if (existing && !request.cluster.empty() && *existing != request.cluster) {
    fail("the database {} of {} was made for {}; name another with --database", store.database(),
         server.name(),
         existing->empty() ? "a single server" : "the cluster " + printable(*existing));
  }
  const std::string cluster = existing.value_or(request.cluster);
  const Layout layout(store, cluster);
  const auto is_everywhere = [&] {
    return layout.reaches_all() || others_have_tables(store, cluster);
  };
  // Before anything is changed, since it refuses a newer schema.
  std::optional<About> about = existing && is_everywhere() ? store.find_about() : std::nullopt;
  layout.create_tables();
  const uint32_t keep_days =
      request.keep_days.value_or(about ? about->keep_days : kDefaultKeepDays);
  const bool expires = has_lifetimes(server);
  if (expires) layout.set_lifetimes(keep_days);
  if (!is_everywhere()) {
    return notify(fmt::format(
        "Made the tables of {}. The cluster has no ZooKeeper or Keeper, so run the same command "
        "for each of its other servers.",
        server.name()));
  }
  Rows row(kAbout.columns);
  row.add(kSchemaVersion, keep_days, cluster,
          std::max(wall_clock_ns(), about ? about->changed_ns + 1 : 0));
  store.insert(kAbout, row);
  notify(fmt::format(
      "The database {} of {} is ready, and keeps samples for {} day{}.{}", store.database(),
      server.name(), keep_days, keep_days == 1 ? "" : "s",
      expires ? "" : " This ClickHouse cannot delete them itself, so run opfleet expire daily."));
}

size_t expire(const Store& store) {
  const About about = store.about();
  const Layout layout(store, about.cluster);
  size_t days = 0;
  for (const Table* table : kTables) {
    if (table->partition.empty()) continue;
    const size_t dropped = layout.drop_before(*table, about.first_day());
    if (table == &kSamples) days = dropped;
  }
  return days;
}

}  // namespace op::fleet
