/*
 * A job of scripts/compare with no library and no checks: bare_jobs WARM_UP_MILLIS MILLIS ping-pong|all-reduce:BYTES.
 * Two processes have each other's buffers mapped, and each does half of the work, so every byte is moved once.
 */
#include "buffers.h"
#include "stopwatch.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SPINS_BEFORE_YIELD = 100000 };

typedef struct {
    _Alignas(128) atomic_long barriers;
    double took;
} Signal;

static int rank, is_ping_pong;
static long count;
static Signal *signals;
static float *in[2], *out[2];

static _Noreturn void fail(const char *why) {
    fprintf(stderr, "bare_jobs: %s\n", why);
    exit(1);
}

static void barrier(void) {
    static long barriers;
    atomic_store_explicit(&signals[rank].barriers, ++barriers, memory_order_release);
    for (long spins = 0; atomic_load_explicit(&signals[1 - rank].barriers, memory_order_acquire) < barriers; spins++) {
        if (spins > SPINS_BEFORE_YIELD) sched_yield();
    }
}

static void add(float *restrict a, float *restrict b, long length) {
    for (long i = 0; i < length; i++) a[i] = b[i] = a[i] + b[i];
}

static void call(void) {
    long half = count / 2, start = rank * half;
    barrier();
    if (is_ping_pong) {
        memcpy(out[1] + start, in[0] + start, (size_t)half * sizeof(float));
        barrier();
        memcpy(out[0] + start, in[1] + start, (size_t)half * sizeof(float));
    } else {
        add(in[0] + start, in[1] + start, half);
    }
    barrier();
}

static double pass(long calls) {
    double took = 0;
    for (long i = 0; i < calls; i++) {
        rewrite(in[rank], count, out[rank], count);
        barrier();
        double start = nanos();
        call();
        took += nanos() - start;
    }
    return is_ping_pong ? took / 2 : took;
}

static double slowest(double took) {
    signals[rank].took = took;
    barrier();
    double other = signals[1 - rank].took;
    barrier();
    return took > other ? took : other;
}

static void check(void) {
    for (long i = 0; i < count; i++) in[rank][i] = known(rank, i);
    call();
    for (long i = 0; i < count; i++) {
        if (out[rank][i] != (is_ping_pong ? known(1 - rank, i) : known(0, i) + known(1, i))) fail("wrong result");
    }
}

static void *shared(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) fail("out of memory");
    return memory;
}

int main(int argc, char **argv) {
    size_t bytes;
    if (argc != 4) fail("not a job");
    is_ping_pong = sscanf(argv[3], "ping-pong:%zu", &bytes) == 1;
    if (!is_ping_pong && sscanf(argv[3], "all-reduce:%zu", &bytes) != 1) fail("not a job");
    count = (long)(bytes / sizeof(float));
    signals = shared(2 * sizeof *signals);
    for (int each = 0; each < 2; each++) {
        in[each] = shared(bytes);
        out[each] = is_ping_pong ? shared(bytes) : in[each];
    }

    pid_t child = fork();
    if (child < 0) fail("cannot fork");
    rank = child == 0;
    if (rank == 1) prctl(PR_SET_PDEATHSIG, SIGKILL);
    time_passes((Work){pass, slowest, rank}, argv);
    check();
    int status = 0;
    return rank == 0 && (wait(&status) < 0 || status != 0);
}
