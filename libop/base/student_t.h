#pragma once

#include <cmath>
#include <numbers>

namespace op {

// P(|t| > size) for Student's t, by the finite series for whole degrees of freedom (Abramowitz and
// Stegun, 26.7.3 and 26.7.4). 0 degrees stand for infinitely many.
inline double chance_of_t_beyond(int degrees, double size) {
  if (degrees == 0) return std::erfc(size / std::numbers::sqrt2);
  const double angle = std::atan(size / std::sqrt(degrees));
  const double cosine = std::cos(angle);
  const bool odd = degrees % 2 == 1;
  double term = odd ? cosine : 1;
  double series = 0;
  for (int power = odd ? 1 : 0; power <= degrees - 2; power += 2) {
    series += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  series *= std::sin(angle);
  return 1 - (odd ? (angle + series) * 2 / std::numbers::pi : series);
}

}  // namespace op
