#include "libop/base/text.h"
#include "libpp/output/groups/group_views.h"

namespace op {
namespace {

class GroupRowWriter {
 public:
  GroupRowWriter(const Report& report, const GroupReport& groups, RowSink& sink)
      : request_(report.request),
        profile_(report.profile),
        selection_(profile_.selection()),
        groups_(groups),
        sink_(sink) {
    for (const Dimension& each : selection_.dimensions) {
      if (selection_.apart.contains(each.tag)) apart_.push_back(&each);
    }
  }

  void write() {
    sink_.begin("groups", columns());
    for (const GroupReport::Row& group : groups_.rows) {
      if (!lists_functions_of_groups(request_)) {
        for (const Amounts::Entry& entry : group.amounts) send(group, nullptr, entry.sample_class);
      }
      for (const GroupReport::FunctionRow& function : group.functions) {
        for (const Amounts::Entry& entry : request_.inclusive ? function.total : function.self) {
          send(group, &function, entry.sample_class);
        }
      }
    }
  }

 private:
  std::vector<std::string> columns() const {
    std::vector<std::string> names = {"event", "unit", "samples", "weight", "percent"};
    if (lists_functions_of_groups(request_)) names.insert(names.end(), {"image", "symbol"});
    if (request_.inclusive) {
      names.insert(names.end(), {"total_samples", "total_weight", "total_percent"});
    }
    for (const std::string& title : groups_.keys.columns()) add_named_column(title, names);
    for (const Dimension* each : apart_) add_named_column(each->tag, names);
    return names;
  }

  void send(const GroupReport::Row& group, const GroupReport::FunctionRow* function, ClassId id) {
    const ClassKey& key = selection_.classes[id];
    const Metric& metric = selection_.info.metrics[key.metric];
    std::vector<DataValue> row = {printable(metric.name), std::string(unit_name(metric.unit))};
    const bool within_group = function != nullptr && !request_.global_percent;
    const auto add_amount = [&](Amount amount) {
      const double share = percent(amount, (within_group ? group.amounts : groups_.totals)[id]);
      row.insert(row.end(), {amount.samples, amount.weight, rounded_percent(share)});
    };
    add_amount((function != nullptr ? function->self : group.amounts)[id]);
    if (function != nullptr) {
      row.emplace_back(printable(profile_.image_of(function->function).path));
      row.emplace_back(printable(profile_.name(function->function)));
      if (request_.inclusive) add_amount(function->total[id]);
    }
    for (const DimensionValue& value : groups_.keys.values(group.group)) {
      row.push_back(data_value_of(value));
    }
    for (const Dimension* each : apart_) row.push_back(data_value_of(each->value_in(key.context)));
    sink_.row(row);
  }

  const ReportRequest& request_;
  const ResolvedProfile& profile_;
  const Selection& selection_;
  const GroupReport& groups_;
  RowSink& sink_;
  std::vector<const Dimension*> apart_;
};

}  // namespace

void write_group_rows(const Report& report, RowSink& sink) {
  GroupOptions options = group_options(report.request);
  options.long_names = true;
  const GroupReport groups = lists_functions_of_groups(report.request)
                                 ? build_group_report(report.profile, options)
                                 : build_group_report(report.profile.selection(), options);
  GroupRowWriter(report, groups, sink).write();
}

}  // namespace op
