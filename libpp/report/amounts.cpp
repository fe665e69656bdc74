#include "libpp/report/amounts.h"

#include <algorithm>

namespace op {
namespace {

bool precedes_class(const Amounts::Entry& entry, ClassId sample_class) {
  return entry.sample_class < sample_class;
}

}  // namespace

void Amounts::add(ClassId sample_class, Amount amount) {
  if (amount.samples == 0) return;
  if (!several_) {
    if (only_.amount.samples == 0 || only_.sample_class == sample_class) {
      only_.sample_class = sample_class;
      only_.amount += amount;
      return;
    }
    several_ = std::make_unique<std::vector<Entry>>(1, only_);
  }
  const auto place =
      std::lower_bound(several_->begin(), several_->end(), sample_class, precedes_class);
  if (place != several_->end() && place->sample_class == sample_class) {
    place->amount += amount;
  } else {
    several_->insert(place, {sample_class, amount});
  }
}

Amounts& Amounts::operator+=(const Amounts& other) {
  for (const Entry& entry : other) add(entry.sample_class, entry.amount);
  return *this;
}

Amount Amounts::operator[](ClassId sample_class) const {
  const Entry* place = std::lower_bound(begin(), end(), sample_class, precedes_class);
  return place != end() && place->sample_class == sample_class ? place->amount : Amount();
}

bool Amounts::reaches(double threshold, const Amounts& whole) const {
  return threshold <= 0 || std::any_of(begin(), end(), [&](const Entry& entry) {
           return reaches_threshold(percent(entry.amount, whole[entry.sample_class]), threshold);
         });
}

uint64_t weight_beside_exact(const Selection& selection, const Amounts& amounts) {
  if (selection.classes.size() < 2) return 0;
  return selection.info.metrics[selection.classes.front().metric].exact ? amounts[1].weight : 0;
}

Amounts class_totals(const Selection& selection) {
  Amounts totals;
  for (const Count& count : selection.profile.counts) {
    totals.add(selection.class_of(count), amount_of(count));
  }
  return totals;
}

}  // namespace op
