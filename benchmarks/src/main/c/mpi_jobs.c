/*
 * A job of scripts/compare on MPI: mpi_jobs WARM_UP_MILLIS MILLIS OPERATION:BYTES. The job first:CALLS:OPERATION:BYTES
 * times that many calls from the start, in total. With no arguments the ranks only meet at a barrier.
 */
#include "buffers.h"
#include "stopwatch.h"

#include <mpi.h>

typedef enum { PING_PONG, BROADCAST, ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, ALL_TO_ALL, OPERATIONS } Operation;

static const char *const NAMES[] = {"ping-pong", "broadcast", "all-reduce", "all-gather", "reduce-scatter", "all-to-all"};

static int rank, size;
static Operation operation;
static int count; /* of one rank's part */
static long in_count, out_count;
static float *in, *out;

static _Noreturn void fail(const char *why) {
    fprintf(stderr, "mpi_jobs: %s\n", why);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void call(void) {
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

static double timed_calls(long calls, int with_barriers) {
    double took = 0;
    for (long i = 0; i < calls; i++) {
        rewrite(in, in_count, out, out_count);
        if (with_barriers) MPI_Barrier(MPI_COMM_WORLD);
        double start = nanos();
        call();
        took += nanos() - start;
    }
    return operation == PING_PONG ? took / 2 : took;
}

static double pass(long calls) {
    return timed_calls(calls, 1);
}

static double slowest(double took) {
    MPI_Allreduce(MPI_IN_PLACE, &took, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return took;
}

static float sum(long index) {
    float total = 0;
    for (int each = 0; each < size; each++) total += known(each, index);
    return total;
}

static float expected(long index) {
    long own_part = (long)rank * count;
    switch (operation) {
    case PING_PONG: return known(1 - rank, index);
    case BROADCAST: return known(0, index);
    case ALL_REDUCE: return sum(index);
    case ALL_GATHER: return known((int)(index / count), index % count);
    case REDUCE_SCATTER: return sum(own_part + index);
    default: return known((int)(index / count), own_part + index % count);
    }
}

static void check(void) {
    for (long i = 0; i < in_count; i++) in[i] = known(rank, i);
    call();
    for (long i = 0; i < out_count; i++) {
        if (out[i] != expected(i)) fail("wrong result");
    }
}

static float *allocate(long length) {
    void *memory;
    if (posix_memalign(&memory, 64, (size_t)length * sizeof(float)) != 0) fail("out of memory");
    return memory;
}

static void prepare(const char *name, long bytes) {
    for (operation = 0; strcmp(name, NAMES[operation]) != 0;) {
        if (++operation == OPERATIONS) fail("unknown operation");
    }
    long in_parts = operation == REDUCE_SCATTER || operation == ALL_TO_ALL ? size : 1;
    long out_parts = operation == ALL_GATHER || operation == ALL_TO_ALL ? size : 1;
    count = (int)(bytes / (long)sizeof(float) / (in_parts > out_parts ? in_parts : out_parts));
    in_count = count * in_parts;
    out_count = count * out_parts;
    in = allocate(in_count);
    out = operation == BROADCAST || operation == ALL_REDUCE ? in : allocate(out_count);
}

static void measure(char **argv) {
    char name[32];
    long calls, bytes;
    if (sscanf(argv[3], "first:%ld:%31[^:]:%ld", &calls, name, &bytes) == 3) {
        prepare(name, bytes);
        double took = slowest(timed_calls(calls, 0));
        if (rank == 0) report(argv[3], took / 1e3);
    } else if (sscanf(argv[3], "%31[^:]:%ld", name, &bytes) == 2) {
        prepare(name, bytes);
        time_passes((Work){pass, slowest, rank}, argv);
    } else {
        fail("not a job");
    }
    check();
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc == 4) {
        measure(argv);
    } else {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
