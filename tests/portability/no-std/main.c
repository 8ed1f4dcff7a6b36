#include <stdbool.h>

bool retries_work(void);

/* The host's prebuilt `core` names this, though nothing unwinds. */
void rust_eh_personality(void) {}

int main(void) { return retries_work() ? 0 : 1; }
