/* Values in device memory. */
#include "harness.h"

bool holds(const void *device, const void *expected, size_t bytes) {
    char *actual = malloc(bytes);
    download(actual, device, bytes);
    bool equal = memcmp(actual, expected, bytes) == 0;
    free(actual);
    return equal;
}

bool ends_as(const void *device, const void *expected, size_t bytes) {
    await_stream();
    return holds(device, expected, bytes);
}

static void *pattern(size_t bytes, int seed) {
    uint64_t *words = malloc(bytes + 8);
    for (size_t i = 0; i <= bytes / 8; i++) words[i] = (i * 1000 + (uint64_t)seed + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return words;
}

char *patterned(size_t bytes, int seed) {
    uint64_t *values = pattern(bytes, seed);
    char *device = upload(values, bytes);
    free(values);
    return device;
}

bool holds_pattern(const void *device, size_t bytes, int seed) {
    uint64_t *expected = pattern(bytes, seed);
    bool equal = holds(device, expected, bytes);
    free(expected);
    return equal;
}
