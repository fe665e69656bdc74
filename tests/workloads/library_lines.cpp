// Spends its time in the standard library, on two lines, and prints the first one's share.
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

#include "spin.h"

static inline __attribute__((always_inline)) void stir(std::vector<unsigned>& numbers) {
  unsigned state = 1;
  for (unsigned& number : numbers) number = state = state * 1664525 + 1013904223;  // STIR
}

NOINLINE double work(std::vector<unsigned>& numbers, double* sorting, double* summing) {
  stir(numbers);
  const double start = thread_seconds();
  std::sort(numbers.begin(), numbers.end());  // SORT
  const double middle = thread_seconds();
  double sum = 0;
  for (int i = 0; i < 40; ++i) sum = std::accumulate(numbers.begin(), numbers.end(), sum);  // SUM
  *sorting += middle - start;
  *summing += thread_seconds() - middle;
  for (int i = 0; i < 10; ++i) stir(numbers);
  return sum;
}

int main() {
  std::vector<unsigned> numbers(20000);
  double sorting = 0, summing = 0, sum = 0;
  while (thread_seconds() < 0.5) sum += work(numbers, &sorting, &summing);
  std::printf("%.2f\n", 100 * sorting / (sorting + summing));
  return sum < 0;
}
