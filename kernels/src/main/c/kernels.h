/*
 * The routines of the library. Each is compiled once for every instruction set, and has that set's name at the end of
 * its own.
 *
 * All take the same kinds of arguments, because the JVM needs milliseconds to link each new kind of call. Memory comes
 * as a base and an offset in bytes, at any alignment. The caller has checked every bound.
 */
#ifndef CCL4J_KERNELS_H
#define CCL4J_KERNELS_H

#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))

typedef int64_t routine(char *, int64_t, char *, int64_t, char *, int64_t, char *, int64_t, int64_t, int64_t, int64_t,
                        int64_t);

/* In the order of LinkedRoutines.INSTRUCTION_SETS. A processor that has one of them has all those before it. */
enum instruction_set { BASELINE, AVX2, AVX512 };

/* Returns the best instruction set that this processor and its operating system support. */
EXPORTED int64_t ccl4j_instruction_set(void);

#define PASTE(name, set) ccl4j_##name##_##set
#define NAME_IN(name, set) PASTE(name, set)
#define ROUTINE(name) EXPORTED int64_t NAME_IN(name, INSTRUCTION_SET)

#endif
