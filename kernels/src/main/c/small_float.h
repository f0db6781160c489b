/* Conversions between float32 and the narrower floating-point types. Each value is in a lane of 32 bits. */
#ifndef CCL4J_SMALL_FLOAT_H
#define CCL4J_SMALL_FLOAT_H

#include "vector.h"

#define FRACTION_BITS 23
#define BIAS 127
#define INFINITE 0x7F800000u
#define QUIET 0x00400000u

INLINE u32 splat(uint32_t bits) { return (u32){0} + bits; }
INLINE i32 is_nan(u32 x) { return (f32)x != (f32)x; }

/* These two compare as signed, which every instruction set can, so they take values below 2^31. */
INLINE u32 at_most(u32 x, uint32_t limit) { return blend((i32)x > (int32_t)limit, splat(limit), x); }
INLINE u32 at_least(u32 x, uint32_t limit) { return blend((i32)x > (int32_t)limit, x, splat(limit)); }

/* Rounds to nearest even, and leaves the bfloat16 in the upper half of the lane. */
INLINE u32 round_to_bfloat16(u32 x) { return blend(is_nan(x), splat(0x7FFF0000), x + 0x7FFF + (x >> 16 & 1)); }

/*
 * Rounds two registers of sums of bfloat16 values into the lower and the upper halves of the lanes. A NaN among them is
 * quiet, so its upper half shows it.
 */
INLINE u32 round_pairs_to_bfloat16(u32 lower, u32 upper) {
#ifdef __AVX512BW__
    /* The same steps as below. The compiler does not find the masks, which save a quarter of the instructions. */
    __m512i swap = _mm512_set4_epi32(0x0D0C0F0E, 0x09080B0A, 0x05040706, 0x01000302), one = _mm512_set1_epi16(1);
    __m512i kept = _mm512_mask_shuffle_epi8((__m512i)upper, 0x3333333333333333, (__m512i)lower, swap);
    __m512i dropped = _mm512_mask_shuffle_epi8((__m512i)lower, 0xCCCCCCCCCCCCCCCC, (__m512i)upper, swap);
    __m512i nan = _mm512_set1_epi16(0x7FFF);
    __mmask32 up = _mm512_cmpgt_epu16_mask(dropped | (kept & one), _mm512_set1_epi16(INT16_MIN));
    __mmask32 nans = _mm512_cmpgt_epi16_mask(kept & nan, _mm512_set1_epi16(0x7F80));
    return (u32)_mm512_mask_mov_epi16(_mm512_mask_add_epi16(kept, up, kept, one), nans, nan);
#else
    u16 kept = (u16)(lower >> 16 | (upper & 0xFFFF0000)), dropped = (u16)((lower & 0xFFFF) | upper << 16);
    u16 rounded = kept - (u16)((dropped | (kept & 1)) > 0x8000);
    return blend((i32)((i16)(kept & 0x7FFF) > 0x7F80), splat(0x7FFF7FFF), (u32)rounded);
#endif
}

/* A type without infinity has one NaN of each sign, in place of its largest value. */
struct format {
    int exponent_bits, fraction_bits;
    bool has_infinity;
};

#define FLOAT16_FORMAT ((struct format){5, 10, true})
#define E5M2_FORMAT ((struct format){5, 2, true})
#define E4M3FN_FORMAT ((struct format){4, 3, false})

INLINE int sign_position(struct format f) { return f.exponent_bits + f.fraction_bits; }

/* The exponent field that the least normal value has as a float32. */
INLINE uint32_t least_exponent(struct format f) { return BIAS + 2 - (1u << (f.exponent_bits - 1)); }

/* The code after that of the largest finite value. */
INLINE uint32_t overflow(struct format f) {
    return (1u << sign_position(f)) - (f.has_infinity ? 1u << f.fraction_bits : 1);
}

INLINE u32 decode(struct format f, u32 x) {
    u32 magnitude = x & ((1u << sign_position(f)) - 1);
    u32 shifted = magnitude << (FRACTION_BITS - f.fraction_bits);
    u32 normal = shifted + ((least_exponent(f) - 1) << FRACTION_BITS);
    f32 least_step = (f32)splat((least_exponent(f) - f.fraction_bits) << FRACTION_BITS);
    u32 subnormal = (u32)(__builtin_convertvector((i32)magnitude, f32) * least_step);
    u32 special = f.has_infinity ? shifted | INFINITE | ((u32)((i32)magnitude > (int32_t)overflow(f)) & QUIET)
                                 : splat(INFINITE | QUIET);
    u32 finite = blend((i32)magnitude < 1 << f.fraction_bits, subnormal, normal);
    return blend((i32)magnitude < (int32_t)overflow(f), finite, special) | x >> sign_position(f) << 31;
}

/* Rounds to nearest even. A float16 NaN keeps its sign and payload, and a float8 NaN has neither. */
INLINE u32 encode(struct format f, u32 x) {
    int dropped = FRACTION_BITS - f.fraction_bits;
    uint32_t least_normal = least_exponent(f) << FRACTION_BITS;
    u32 magnitude = at_most(x & 0x7FFFFFFF, (BIAS + 17u) << FRACTION_BITS);
    u32 binade = at_least(magnitude & INFINITE, least_normal);
    /* The last place of this addend is that of the result, so the addition does the rounding. */
    u32 addend = binade + ((uint32_t)dropped << FRACTION_BITS);
    u32 significand = (u32)((f32)magnitude + (f32)addend) - addend;
    u32 sign = x >> 31 << sign_position(f);
    u32 number = sign | at_most(((binade - least_normal) >> dropped) + significand, overflow(f));
    u32 nan = sign_position(f) == 7 ? splat(0x7F) : sign | ((x | QUIET) >> dropped & 0x7FFF);
    return blend(is_nan(x), nan, number);
}

#ifndef HAS_FLOAT16
INLINE u32 from_float16(shorts x) { return decode(FLOAT16_FORMAT, expand(x)); }
INLINE shorts to_float16(u32 x) { return truncate(encode(FLOAT16_FORMAT, x)); }
#endif

#endif
