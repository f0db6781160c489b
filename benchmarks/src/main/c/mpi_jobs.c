/* The collective jobs of scripts/compare, on MPI: mpi_jobs MILLIS OPERATION:BYTES... */
#include "stopwatch.h"

#include <mpi.h>
#include <string.h>

typedef enum { PING_PONG, BROADCAST, ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, ALL_TO_ALL, OPERATIONS } Operation;

static const char *const NAMES[] = {"ping-pong", "broadcast", "all-reduce", "all-gather", "reduce-scatter", "all-to-all"};

static int rank, size;
static Operation operation;
static int count; /* of one rank's part */
static float *in, *out;

static _Noreturn void fail(const char *job, const char *why) {
    fprintf(stderr, "%s: %s\n", job, why);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void run(void) {
    MPI_Comm world = MPI_COMM_WORLD;
    switch (operation) {
    case PING_PONG:
        if (rank == 0) MPI_Send(in, count, MPI_FLOAT, 1, 0, world);
        MPI_Recv(out, count, MPI_FLOAT, 1 - rank, 0, world, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(in, count, MPI_FLOAT, 0, 0, world);
        break;
    case BROADCAST: MPI_Bcast(in, count, MPI_FLOAT, 0, world); break;
    case ALL_REDUCE: MPI_Allreduce(MPI_IN_PLACE, in, count, MPI_FLOAT, MPI_SUM, world); break;
    case ALL_GATHER: MPI_Allgather(in, count, MPI_FLOAT, out, count, MPI_FLOAT, world); break;
    case REDUCE_SCATTER: MPI_Reduce_scatter_block(in, out, count, MPI_FLOAT, MPI_SUM, world); break;
    default: MPI_Alltoall(in, count, MPI_FLOAT, out, count, MPI_FLOAT, world);
    }
}

static double batch(long repeats) {
    double start = nanos();
    for (long i = 0; i < repeats; i++) run();
    double took = nanos() - start;
    MPI_Allreduce(MPI_IN_PLACE, &took, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return took;
}

/* What an element of the output holds if every element of rank r's input is r + 1. */
static int expected(int index) {
    switch (operation) {
    case PING_PONG: return 2 - rank;
    case BROADCAST: return 1;
    case ALL_REDUCE:
    case REDUCE_SCATTER: return size * (size + 1) / 2;
    default: return index / count + 1;
    }
}

/* Every page is written, since untouched ones would all be one page of zeros, which stays in the cache. */
static float *zeros(const char *job, int length) {
    void *memory;
    if (posix_memalign(&memory, 64, (size_t)length * sizeof(float)) != 0) fail(job, "out of memory");
    return memset(memory, 0, (size_t)length * sizeof(float));
}

static double measure(const char *job, double millis) {
    char name[32];
    long bytes;
    if (sscanf(job, "%31[^:]:%ld", name, &bytes) != 2) fail(job, "not a job");
    for (operation = 0; strcmp(name, NAMES[operation]) != 0;) {
        if (++operation == OPERATIONS) fail(job, "unknown operation");
    }
    int in_parts = operation == REDUCE_SCATTER || operation == ALL_TO_ALL ? size : 1;
    int out_parts = operation == ALL_GATHER || operation == ALL_TO_ALL ? size : 1;
    count = (int)(bytes / (long)sizeof(float) / (in_parts > out_parts ? in_parts : out_parts));
    in = zeros(job, count * in_parts);
    out = operation == BROADCAST || operation == ALL_REDUCE ? in : zeros(job, count * out_parts);

    double time = micros(batch, millis);
    for (int i = 0; i < count * in_parts; i++) in[i] = (float)(rank + 1);
    run();
    for (int i = 0; i < count * out_parts; i++) {
        if (out[i] != (float)expected(i)) fail(job, "wrong result");
    }
    if (out != in) free(out);
    free(in);
    return operation == PING_PONG ? time / 2 : time;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 2; i < argc; i++) {
        double time = measure(argv[i], atof(argv[1]));
        if (rank == 0) report(argv[i], time);
    }
    return MPI_Finalize();
}
