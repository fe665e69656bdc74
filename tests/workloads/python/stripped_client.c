// A library that waits in a function which strip leaves without a name, as a database client does.
#include <unistd.h>

__attribute__((noinline)) static int await_reply(void) {
  return usleep(300000) + 1;
}

int query(void) {
  return await_reply() + 1;
}
