/* CANN's crash reporter, which takes over SIGSEGV in a way that a JVM does not survive. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "state.h"

static struct sigaction earlier;

/* The earlier handler gets a raised signal, which no longer says what faulted or where. */
static void restore_and_raise(int signal) {
    static const char message[] = "ccl4j-emulator: CANN's handler took a SIGSEGV; "
                                  "set ASCEND_COREDUMP_SIGNAL=none before the libraries are loaded\n";
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    sigaction(signal, &earlier, NULL);
    raise(signal);
}

void ascend_take_over_sigsegv(void) {
    struct sigaction before;
    /* SA_NODEFER delivers the raised signal at once, from inside the handler. */
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = restore_and_raise, .sa_flags = SA_NODEFER}, &before);
    if (before.sa_handler != restore_and_raise) earlier = before;
}

void ascend_take_over_sigsegv_late(void) {
    if (strcmp(getenv("CCL4J_EMULATOR_LATE_SIGNALS") ?: "", "1") == 0) ascend_take_over_sigsegv();
}
