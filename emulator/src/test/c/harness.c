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
    char data[8192];
    atomic_int announced;
    atomic_bool flag;
} *shared;

void add_test(test added) {
    if (run_count + 2 > MAX_TESTS) abort();
    if (!added.processes_only) runs[run_count++] = (run){added, false};
    if (added.ranks) runs[run_count++] = (run){added, true};
}

void check_equal(long long expected, long long actual, const char *text, const char *file, int line) {
    if (expected == actual) return;
    const char *error = last_error();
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
    const char *error = last_error();
    if (error && strstr(error, text)) return true;
    fprintf(stderr, "The error text is: %s\n", error ? error : "(none)");
    return false;
}

int test_id(void) { return current_id; }

void barrier(void) { pthread_barrier_wait(&shared->barrier); }

void raise_flag(void) { shared->flag = true; }

bool flag_raised(void) { return shared->flag; }

void await_flag(void *ignored) {
    (void)ignored;
    while (!flag_raised()) pause_ms(1);
}

void share(int rank, void *data, size_t bytes) {
    CHECK(bytes <= sizeof shared->data);
    if (rank == 0) memcpy(shared->data, data, bytes);
    barrier();
    memcpy(data, shared->data, bytes);
    barrier();
}

void pause_ms(int milliseconds) { usleep((useconds_t)milliseconds * 1000); }

void on_other_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, body, argument));
    OK(pthread_join(thread, NULL));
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
    if (!current->bare) start_rank(rank);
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

int run_tests(const char *title, const char *wanted) {
    int started = 0, running = 0, failed = 0, status;
    for (int i = 0; i < run_count; i++) {
        if (!strstr(runs[i].test.name, wanted)) continue;
        if (running == AT_ONCE) failed += wait(&status) < 0 || status != 0;
        else running++;
        if (fork_child() == 0) _exit(supervise(&runs[i]));
        started++;
    }
    while (running-- > 0) failed += wait(&status) < 0 || status != 0;
    printf("Emulator, %s: %d tests, %d failed\n", title, started, failed);
    return failed > 0 || (started == 0 && !*wanted);
}
