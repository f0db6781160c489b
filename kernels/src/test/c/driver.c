/*
 * Runs the library's routines for a test in another process, which lets a JVM test them on an emulated processor.
 *
 * It first writes the instruction set that the library chose. It then answers each request with the contents that the
 * call has left in the request's buffers. EmulatedRoutines.java is the other end.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels.h"

#define POINTERS 4

/* Each pointer names one of the buffers, whose contents follow. A buffer starts `skew` bytes into a cache line. */
struct request {
    char symbol[32];
    struct {
        int64_t buffer, offset, size, skew;
    } memory[POINTERS];
    int64_t values[4];
};

static void check(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "driver: %s\n", what);
    exit(1);
}

static void *find(void *library, const char *symbol) {
    void *address = dlsym(library, symbol);
    check(address != NULL, symbol);
    return address;
}

static void serve(void *library, const struct request *r) {
    char *blocks[POINTERS], *buffers[POINTERS];
    for (int i = 0; i < POINTERS; i++) {
        size_t size = (size_t)r->memory[i].size;
        check(posix_memalign((void **)&blocks[i], 64, size + 64) == 0, "out of memory");
        buffers[i] = blocks[i] + r->memory[i].skew;
        check(fread(buffers[i], 1, size, stdin) == size, "the request is cut short");
    }
#define MEMORY(i) buffers[r->memory[i].buffer], r->memory[i].offset
    routine *run = (routine *)find(library, r->symbol);
    run(MEMORY(0), MEMORY(1), MEMORY(2), MEMORY(3), r->values[0], r->values[1], r->values[2], r->values[3]);
    for (int i = 0; i < POINTERS; i++) {
        fwrite(buffers[i], 1, (size_t)r->memory[i].size, stdout);
        free(blocks[i]);
    }
}

int main(int argc, char **argv) {
    check(argc == 2, "usage: driver LIBRARY");
    void *library = dlopen(argv[1], RTLD_NOW);
    if (!library) check(0, dlerror());
    putchar((int)((int64_t(*)(void))find(library, "ccl4j_instruction_set"))());
    struct request request;
    while (fflush(stdout) == 0 && fread(&request, sizeof request, 1, stdin) == 1) serve(library, &request);
    return 0;
}
