#include "harness.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define MAX_TESTS 512
#define MAX_RANKS 8
#define AT_ONCE 6 /* most tests spend their time asleep */
#define LIMIT_SECONDS 60

typedef struct {
    test test;
    bool as_processes;
} run;

static run runs[MAX_TESTS];
static int run_count;

static const test *current;
static int current_id;
static char log_path[64];
static struct {
    pthread_barrier_t barrier;
    HcclRootInfo root_info;
    atomic_int announced;
    atomic_bool flag;
} * shared;

_Thread_local aclrtStream stream;

void add_test(test added) {
    if (run_count + 2 > MAX_TESTS) abort();
    if (!added.processes_only) runs[run_count++] = (run){added, false};
    if (added.ranks) runs[run_count++] = (run){added, true};
}

void check_equal(long long expected, long long actual, const char *text, const char *file, int line) {
    if (expected == actual) return;
    const char *error = aclGetRecentErrMsg();
    fprintf(stderr, "%s:%d: %s is %lld, not %lld. %s\n", file, line, text, actual, expected, error ? error : "");
    _exit(1);
}

static int count_lines(const char *prefix, const char *text) {
    FILE *log = fopen(log_path, "r");
    CHECK(log);
    int count = 0;
    for (char line[2048]; fgets(line, sizeof line, log);)
        count += strncmp(line, prefix, strlen(prefix)) == 0 && strstr(line, text);
    fclose(log);
    return count;
}

int count_log_lines(const char *text) { return count_lines("pid=", text); }

static int count_violations(const char *text) { return count_lines("ccl4j-emulator: VIOLATION ", text); }

bool announce_violation(const char *text) {
    shared->announced++;
    return count_violations(text) > 0;
}

bool error_contains(const char *text) {
    const char *error = aclGetRecentErrMsg();
    if (error && strstr(error, text)) return true;
    fprintf(stderr, "The error text is: %s\n", error ? error : "(none)");
    return false;
}

int test_id(void) { return current_id; }

void barrier(void) { pthread_barrier_wait(&shared->barrier); }

void raise_flag(void) { shared->flag = true; }

bool flag_raised(void) { return shared->flag; }

HcclRootInfo share_root_info(int rank) {
    if (rank == 0) OK(HcclGetRootInfo(&shared->root_info));
    barrier();
    HcclRootInfo info = shared->root_info;
    barrier();
    return info;
}

static pid_t fork_child(void) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

int run_program(const char *name, const char *argument) {
    char path[PATH_MAX] = "";
    CHECK(readlink("/proc/self/exe", path, sizeof path - 1 - strlen(name)) > 0);
    strcpy(strrchr(path, '/') + 1, name);
    pid_t child = fork_child();
    if (child == 0) _exit(execl(path, name, argument, NULL));
    int status;
    waitpid(child, &status, 0);
    return status;
}

static void *run_rank(void *argument) {
    int rank = (int)(intptr_t)argument;
    if (!current->bare) {
        aclError error = aclInit(NULL);
        CHECK(error == 0 || error == 100002);
        OK(aclrtSetDevice(rank));
        stream = new_stream();
    }
    current->body(rank);
    return NULL;
}

static void run_ranks(int ranks, bool as_processes) {
    pthread_t threads[MAX_RANKS];
    for (intptr_t rank = 0; rank < ranks; rank++) {
        if (!as_processes) OK(pthread_create(&threads[rank], NULL, run_rank, (void *)rank));
        else if (fork_child() == 0) exit(run_rank((void *)rank) != NULL);
    }
    for (int rank = 0; rank < ranks; rank++) {
        int status = 0;
        if (as_processes) wait(&status);
        else pthread_join(threads[rank], NULL);
        OK(status);
    }
}

static void set_environment(const char *pairs) {
    char *copy = strdup(pairs ? pairs : ""), *rest = copy;
    for (char *pair; (pair = strtok_r(rest, " ", &rest));) {
        const char *name = strsep(&pair, "=");
        setenv(name, pair, 1);
    }
    free(copy);
    snprintf(log_path, sizeof log_path, "/proc/self/fd/%d", memfd_create("log", 0));
    setenv("CCL4J_EMULATOR_LOG", log_path, 1);
}

static void run_one(const run *each) {
    current = &each->test;
    current_id = getpid();
    int ranks = current->ranks ? current->ranks : 1;
    alarm(LIMIT_SECONDS);
    set_environment(current->env);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->barrier, &attributes, (unsigned)ranks);
    run_ranks(ranks, each->as_processes);
    EQUAL(shared->announced, count_violations(""));
}

/* Keeps the test's output to itself, announced violations included, unless the test fails. */
static int supervise(const run *each) {
    int output = memfd_create("output", 0), status;
    if (fork_child() == 0) {
        dup2(output, STDERR_FILENO);
        run_one(each);
        exit(0);
    }
    wait(&status);
    if (status == 0) return 0;
    static char text[1 << 16];
    ssize_t length = pread(output, text, sizeof text - 1, 0);
    fprintf(stderr, "FAILED %s%s (wait status %#x)\n%.*s\n", each->test.name, each->as_processes ? " as processes" : "",
            status, (int)length, text);
    return 1;
}

/* With an argument, runs the tests whose names contain it. */
int main(int count, char **arguments) {
    const char *wanted = count > 1 ? arguments[1] : "";
    if (strcmp(wanted, "--fault") == 0) return fault_under_own_handler();
    int started = 0, running = 0, failed = 0, status;
    for (int i = 0; i < run_count; i++) {
        if (!strstr(runs[i].test.name, wanted)) continue;
        if (running == AT_ONCE) failed += wait(&status) < 0 || status != 0;
        else running++;
        if (fork_child() == 0) _exit(supervise(&runs[i]));
        started++;
    }
    while (running-- > 0) failed += wait(&status) < 0 || status != 0;
    printf("Emulator, CANN %d.%d: %d tests, %d failed\n", CANN_RELEASE / 10, CANN_RELEASE % 10, started, failed);
    return failed > 0 || started == 0;
}
