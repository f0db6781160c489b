/* Finds out which instruction set to use. This file is compiled for the baseline only. */
#include "kernels.h"

#ifdef __x86_64__
#include <cpuid.h>

/* The bits of XCR0 that say that the operating system saves these registers. */
#define SAVES_YMM 0x06u
#define SAVES_ZMM 0xE6u

static int has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

int64_t ccl4j_instruction_set(void) {
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_F16C)) return BASELINE;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has(b, bit_AVX2) || !has(saved, SAVES_YMM)) return BASELINE;
    return has(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL) && has(saved, SAVES_ZMM) ? AVX512 : AVX2;
}
#else
/* Every aarch64 processor has NEON, with its conversions of float16. */
int64_t ccl4j_instruction_set(void) { return BASELINE; }
#endif
