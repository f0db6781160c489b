/* What TwoRanks.java does, on MPI. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { WARM_UP_BATCHES = 8, BATCHES = 9 };

static int rank;

static void ping_pong(float *values, int count) {
    int peer = 1 - rank;
    if (peer == 1) MPI_Send(values, count, MPI_FLOAT, peer, 0, MPI_COMM_WORLD);
    MPI_Recv(values, count, MPI_FLOAT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (peer == 0) MPI_Send(values, count, MPI_FLOAT, peer, 0, MPI_COMM_WORLD);
}

static void all_reduce(float *values, int count) {
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void time_work(const char *name, int operations, void (*work)(float *, int), float *values, int count) {
    long bytes = count * (long)sizeof(float);
    long repeats = (256L << 20) / bytes;
    repeats = repeats < 4 ? 4 : repeats > 50000 ? 50000 : repeats;
    double micros[BATCHES];
    for (int batch = -WARM_UP_BATCHES; batch < BATCHES; batch++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        for (long i = 0; i < repeats; i++) work(values, count);
        if (batch >= 0) micros[batch] = (MPI_Wtime() - start) * 1e6 / (double)(repeats * operations);
    }
    qsort(micros, BATCHES, sizeof *micros, ascending);
    if (rank == 0) printf("%s %ld %.3f\n", name, bytes, micros[BATCHES / 2]);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int size = 1; size < argc; size++) {
        int count = (int)(atol(argv[size]) / (long)sizeof(float));
        float *values = malloc((size_t)count * sizeof *values);
        if (!values) MPI_Abort(MPI_COMM_WORLD, 1);
        for (int i = 0; i < count; i++) values[i] = (float)(rank + 1);
        time_work("send/recv", 2, ping_pong, values, count);
        all_reduce(values, count);
        for (int i = 0; i < count; i++) {
            if (values[i] != 2) MPI_Abort(MPI_COMM_WORLD, 1);
            values[i] = 0;
        }
        time_work("all-reduce", 1, all_reduce, values, count);
        free(values);
    }
    return MPI_Finalize();
}
