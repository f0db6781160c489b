/* One vector register of the instruction set that is being compiled for, and the operations that differ between sets. */
#ifndef CCL4J_VECTOR_H
#define CCL4J_VECTOR_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR 64
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR 32
#elif defined(__x86_64__)
#include <emmintrin.h>
#define VECTOR 16
#else
#include <arm_neon.h>
#define VECTOR 16
#endif

#define CACHE_LINE 64

/* Callers pass constants for types and widths, and the compiler removes the branches on them. */
#define INLINE static inline __attribute__((always_inline))

/* A cast between two of these keeps the bits. A comparison gives a mask, with all ones in the lanes where it holds. */
#define VECTOR_OF(lane, bytes) lane __attribute__((vector_size(bytes)))
typedef VECTOR_OF(int8_t, VECTOR) i8;
typedef VECTOR_OF(int16_t, VECTOR) i16;
typedef VECTOR_OF(int32_t, VECTOR) i32;
typedef VECTOR_OF(int64_t, VECTOR) i64;
typedef VECTOR_OF(uint8_t, VECTOR) u8;
typedef VECTOR_OF(uint16_t, VECTOR) u16;
typedef VECTOR_OF(uint32_t, VECTOR) u32;
typedef VECTOR_OF(uint64_t, VECTOR) u64;
typedef VECTOR_OF(float, VECTOR) f32;
typedef VECTOR_OF(double, VECTOR) f64;

/* As many 16-bit and 8-bit values as a register has floats. */
typedef VECTOR_OF(uint16_t, VECTOR / 2) shorts;
typedef VECTOR_OF(uint8_t, VECTOR / 4) bytes;

#define LOAD(type, from) __extension__({ type loaded; __builtin_memcpy(&loaded, from, sizeof loaded); loaded; })
#define STORE(type, to, value) do { type stored = value; __builtin_memcpy(to, &stored, sizeof stored); } while (0)

INLINE u32 blend(i32 mask, u32 yes, u32 no) { return ((u32)mask & yes) | (~(u32)mask & no); }

/*
 * expand and truncate convert between 16-bit and 32-bit lanes, and truncate takes values that fit. from_float16 and
 * to_float16 exist where HAS_FLOAT16 is defined.
 */
#if defined(__AVX512F__)
#define HAS_FLOAT16
INLINE u32 expand(shorts x) { return (u32)_mm512_cvtepu16_epi32((__m256i)x); }
INLINE shorts truncate(u32 x) { return (shorts)_mm512_cvtepi32_epi16((__m512i)x); }
INLINE u32 from_float16(shorts x) { return (u32)_mm512_cvtph_ps((__m256i)x); }
INLINE shorts to_float16(u32 x) { return (shorts)_mm512_cvtps_ph((__m512)x, _MM_FROUND_TO_NEAREST_INT); }
#elif defined(__AVX2__)
#define HAS_FLOAT16
INLINE u32 expand(shorts x) { return (u32)_mm256_cvtepu16_epi32((__m128i)x); }
INLINE shorts truncate(u32 x) {
    return (shorts)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1));
}
INLINE u32 from_float16(shorts x) { return (u32)_mm256_cvtph_ps((__m128i)x); }
INLINE shorts to_float16(u32 x) { return (shorts)_mm256_cvtps_ph((__m256)x, _MM_FROUND_TO_NEAREST_INT); }
#elif defined(__x86_64__)
INLINE u32 expand(shorts x) { return __builtin_convertvector(x, u32); }
INLINE shorts truncate(u32 x) { return __builtin_convertvector(x, shorts); }
#else
#define HAS_FLOAT16
INLINE u32 expand(shorts x) { return (u32)vmovl_u16((uint16x4_t)x); }
INLINE shorts truncate(u32 x) { return (shorts)vmovn_u32((uint32x4_t)x); }
INLINE u32 from_float16(shorts x) { return (u32)vcvt_f32_f16((float16x4_t)x); }
INLINE shorts to_float16(u32 x) { return (shorts)vcvt_f16_f32((float32x4_t)x); }
#endif

/* stream_32 copies 32 bytes past the caches, to an aligned address. stream_fence puts such stores before later ones. */
#if defined(__AVX2__)
INLINE void stream_32(char *to, const char *from) { _mm256_stream_si256((__m256i *)to, LOAD(__m256i, from)); }
INLINE void stream_fence(void) { _mm_sfence(); }
#elif defined(__x86_64__)
INLINE void stream_32(char *to, const char *from) {
    _mm_stream_si128((__m128i *)to, LOAD(__m128i, from));
    _mm_stream_si128((__m128i *)to + 1, LOAD(__m128i, from + 16));
}
INLINE void stream_fence(void) { _mm_sfence(); }
#else
INLINE void stream_32(char *to, const char *from) {
    __asm__("stnp %q1, %q2, %0" : "=Q"(*(char(*)[32])to) : "w"(LOAD(u8, from)), "w"(LOAD(u8, from + 16)));
}
INLINE void stream_fence(void) { __asm__ volatile("dmb ishst" ::: "memory"); }
#endif

#endif
