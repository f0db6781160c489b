/* The libraries that NCCL opens when it makes a communicator, long after it was loaded itself. */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "communicator.h"

#define VARIABLE "CCL4J_EMULATOR_NCCL_PLUGIN"
#define NVML "libnvidia-ml.so.1"

/* Like a crash reporter, it takes any such signal for a fatal one. */
static void report_crash(int number) {
    static const char TEXT[] = "ccl4j-emulator: NCCL's network plugin has caught a signal\n";
    if (write(STDERR_FILENO, TEXT, sizeof TEXT - 1) < 0) abort();
    signal(number, SIG_DFL);
    raise(number);
}

static void take_signal(int number) {
    emu_note("takesSignal=%d", number);
    signal(number, report_crash);
}

static bool is_set_to(const char *variable, const char *value) { return strcmp(getenv(variable) ?: "", value) == 0; }

static void start_ucx(void) {
    static const int ERRORS[] = {SIGILL, SIGBUS, SIGFPE, SIGSEGV};
    for (size_t i = 0; i < EMU_LENGTH(ERRORS) && !is_set_to("UCX_HANDLE_ERRORS", "none"); i++) take_signal(ERRORS[i]);
    if (!is_set_to("UCX_DEBUG_SIGNO", "0")) take_signal(SIGHUP);
}

static int load_network_plugin(void) {
    if (is_set_to(VARIABLE, "") || is_set_to("NCCL_NET_PLUGIN", "none")) return 0;
    if (is_set_to(VARIABLE, "ucx")) start_ucx();
    else if (is_set_to(VARIABLE, "sigfpe")) take_signal(SIGFPE);
    else return emu_refuse_by(EMU_RULE_SETTING, ncclInvalidArgument, VARIABLE " must be ucx or sigfpe");
    return 0;
}

int nccl_load_libraries(void) {
    static bool loaded;
    if (loaded) return 0;
    if (!dlopen(NVML, RTLD_NOW)) return emu_fail(ncclSystemError, "failed to open " NVML);
    TRY(load_network_plugin());
    loaded = true;
    return 0;
}
