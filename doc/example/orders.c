// Reads orders, and sorts their totals. It has a leak, and a peak that it need not have.
#include <stdio.h>
#include <stdlib.h>

struct order {
  long number;
  long total;
  char customer[184];
};

__attribute__((noinline)) struct order* read_order(long number) {
  struct order* order = malloc(sizeof *order);
  order->number = number;
  order->total = number * 7919 % 1000;
  return order;
}

__attribute__((noinline)) long retry_order(long number) {
  struct order* order = read_order(number);
  long total = order->total;
#ifdef FIXED
  free(order);
#endif
  return total;
}

__attribute__((noinline)) long sort_totals(const long* totals, long count) {
  long* tally = calloc(1 << 21, sizeof *tally);  // though no total is over 1000
  for (long i = 0; i < count; ++i) ++tally[totals[i]];
  long median = 0;
  for (long seen = 0; seen < count / 2; ++median) seen += tally[median];
  free(tally);
  return median;
}

static long totals[100000];

int main(void) {
  const long count = sizeof totals / sizeof *totals;
  for (long number = 0; number < count; ++number) {
    struct order* order = read_order(number);
    totals[number] = number % 5 == 0 ? retry_order(number) : order->total;
    free(order);
  }
  printf("median %ld\n", sort_totals(totals, count));
}
