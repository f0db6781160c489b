/* Like CANN's runtime, this library takes over SIGSEGV as it loads, in a way that a JVM does not survive. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

__attribute__((constructor)) static void take_over_sigsegv(void) {
    const char *setting = getenv("ASCEND_COREDUMP_SIGNAL");
    if (setting && strcmp(setting, "none") == 0) return;
    /* SA_NODEFER delivers the raised signal at once, from inside the handler. */
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = restore_and_raise, .sa_flags = SA_NODEFER}, &earlier);
}
