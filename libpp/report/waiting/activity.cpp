#include "libpp/report/waiting/activity.h"

#include <algorithm>

#include "libop/base/text.h"

namespace op {
namespace {

const DimensionValue* find_label(const Context& context, std::string_view tag) {
  const auto label = std::ranges::find(context.labels, tag, &Label::tag);
  return label == context.labels.end() ? nullptr : &label->value;
}

std::string_view label_text(const Context& context, std::string_view tag) {
  const auto* text = std::get_if<std::string>(find_label(context, tag));
  return text != nullptr ? std::string_view(*text) : std::string_view();
}

}  // namespace

bool Activity::is_contention() const {
  return wait == wait_reason::kLock && word() == wait;
}

std::string_view Activity::state_or_wait() const {
  if (is_running()) return thread_state::kRunning;
  return wait.empty() ? state : wait;
}

std::string_view Activity::word() const {
  using namespace lock_kind;
  const bool awaits_news = lock_kind == kCondition || lock_kind == kJoin ||
                           lock_kind == kSemaphore || lock_kind == kBarrier;
  return awaits_news && wait == wait_reason::kLock ? lock_kind : state_or_wait();
}

Activity activity_of(const Context& context) {
  return {label_text(context, dimension::kState), label_text(context, dimension::kWait),
          label_text(context, dimension::kLockKind)};
}

std::string_view lock_of(const Context& context) {
  return label_text(context, dimension::kLock);
}

std::optional<int32_t> holder_of(const Context& context) {
  const auto* tid = std::get_if<int64_t>(find_label(context, dimension::kHolder));
  return tid != nullptr ? std::optional(static_cast<int32_t>(*tid)) : std::nullopt;
}

std::string thread_name_of(const Profile& profile, const Context& context) {
  if (!context.thread_name.empty()) return context.thread_name;
  return std::string(base_name(profile.images[context.application].path));
}

bool has_wall_clock(const Selection& selection) {
  return std::ranges::any_of(selection.classes, [&](const ClassKey& key) {
    return is_wall_clock(selection.info.metrics[key.metric]);
  });
}

}  // namespace op
