// For gprof and gcov to count too. Its loops and branches depend on nothing outside it.
#include <stdio.h>

int is_even(int n);

int is_odd(int n) {
  if (n == 0) {
    return 0;
  }
  return is_even(n - 1);
}

int is_even(int n) {
  if (n == 0) {
    return 1;
  }
  return is_odd(n - 1);
}

int collatz(long n) {
  int steps = 0;
  while (n != 1) {
    if (is_even(n % 10)) {
      n /= 2;
    } else {
      n = 3 * n + 1;
    }
    if (n < 0) {
      puts("overflow");
    }
    ++steps;
  }
  return steps;
}

int classify(int steps) {
  int kind = 0;
  switch (steps % 7) {
    case 0:
      kind = 5;
      break;
    case 1:
      kind += 2;
      // fall through
    case 2:
      kind += 3;
      break;
    case 3:
      kind = is_odd(steps % 4) + is_even(steps % 3);
      break;
    case 4:
      kind = 9;
      break;
    default:
      kind = 1;
  }
  return kind;
}

void unused(void) {
  puts("never");
}

int main(void) {
  int total = 0;
  for (int n = 1; n <= 30; ++n) {
    total += classify(collatz(n));
  }
  printf("%d\n", total);
  return 0;
}
