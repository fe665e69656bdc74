#include "libpp/fleet/store/schema.h"

namespace op::fleet {
namespace {

constexpr ColumnType kAboutColumns[] = {{"version", "UInt32"},
                                        {"keep_days", "UInt32"},
                                        {"cluster", "String"},
                                        {"changed_ns", "UInt64"}};

constexpr ColumnType kSessionColumns[] = {{"week", "Date"},
                                          {"id", "UInt64"},
                                          {"revision", "UInt64"},
                                          {"host", "String"},
                                          {"manifest", "String"}};

constexpr ColumnType kContextColumns[] = {{"week", "Date"},
                                          {"id", "UInt64"},
                                          {"application", "String"},
                                          {"build_id", "String"},
                                          {"identity", "Array(UInt64)"},
                                          {"pid", "Int32"},
                                          {"tid", "Int32"},
                                          {"cpu", "Int32"},
                                          {"run", "Int32"},
                                          {"thread", "String"},
                                          {"tags", "Array(String)"},
                                          {"tag_values", "Array(String)"},
                                          {"tag_is_number", "Array(UInt8)"}};

constexpr ColumnType kFrameColumns[] = {{"week", "Date"},          {"id", "UInt64"},
                                        {"quality", "UInt8"},      {"image", "String"},
                                        {"build_id", "String"},    {"identity", "Array(UInt64)"},
                                        {"file_offset", "UInt64"}, {"is_return_address", "UInt8"},
                                        {"symbol", "String"},      {"source_file", "String"},
                                        {"source_line", "UInt32"}, {"names", "String"}};

constexpr ColumnType kStackColumns[] = {
    {"week", "Date"}, {"id", "UInt64"}, {"parent", "UInt64"}, {"frame_ids", "Array(UInt64)"}};

constexpr ColumnType kSampleColumns[] = {{"day", "Date"},
                                         {"time", "DateTime"},
                                         {"span_s", "UInt32"},
                                         {"host", "String"},
                                         {"labels", "Array(String)"},
                                         {"metric", "String"},
                                         {"session", "UInt64"},
                                         {"metric_number", "UInt32"},
                                         {"series", "UInt64"},
                                         {"revision", "UInt64"},
                                         {"last_ns", "UInt64"},
                                         {"entries", "UInt32"},
                                         {"total_samples", "UInt64"},
                                         {"named_samples", "UInt64"},
                                         {"total_weight", "UInt64"},
                                         {"counts.context", "Array(UInt64)"},
                                         {"counts.callers", "Array(UInt64)"},
                                         {"counts.frame", "Array(UInt64)"},
                                         {"counts.charged", "Array(UInt64)"},
                                         {"counts.samples", "Array(UInt64)"},
                                         {"counts.weight", "Array(UInt64)"},
                                         {"counts.begin_ns", "Array(UInt64)"},
                                         {"counts.span_ns", "Array(UInt64)"}};

}  // namespace

const Table kAbout{"about", kAboutColumns, "version", "changed_ns", "version", "", 0, 8192};
const Table kSessions{"sessions", kSessionColumns, "id", "revision", "id", "week", 7, 256};
const Table kContexts{"contexts", kContextColumns, "id", "", "id", "week", 7, 1024};
const Table kFrames{"frames", kFrameColumns, "id", "quality", "id", "week", 7, 1024};
const Table kStacks{"stacks", kStackColumns, "id", "", "id", "week", 7, 1024};
// A row is a whole minute of a host, so few make a granule.
const Table kSamples{"samples",
                     kSampleColumns,
                     "(toStartOfHour(time), host, session, metric_number, time)",
                     "revision",
                     "cityHash64(host)",
                     "day",
                     1,
                     64};

}  // namespace op::fleet
