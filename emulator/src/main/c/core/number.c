#include "number.h"

#include <math.h>

/* The two 16-bit formats differ only in how many of their bits hold the fraction. */
enum { FLOAT16_FRACTION = 10, BFLOAT16_FRACTION = 7, DOUBLE_FRACTION = 52, DOUBLE_BIAS = 1023 };

typedef union {
    double value;
    uint64_t bits;
} double_bits;

static const struct {
    int64_t least, most;
} LIMITS[] = {[EMU_INT8] = {INT8_MIN, INT8_MAX},    [EMU_UINT8] = {0, UINT8_MAX},
              [EMU_INT16] = {INT16_MIN, INT16_MAX}, [EMU_INT32] = {INT32_MIN, INT32_MAX},
              [EMU_UINT32] = {0, UINT32_MAX},       [EMU_INT64] = {INT64_MIN, INT64_MAX},
              [EMU_UINT64] = {0, INT64_MAX}};

static inline double widen(uint16_t bits, int fraction_bits) {
    int top = 0x7FFF >> fraction_bits, exponent = bits >> fraction_bits & top, one = 1 << fraction_bits;
    int fraction = bits & (one - 1), power = (exponent ? exponent : 1) - top / 2 - fraction_bits;
    double_bits unit = {.bits = (uint64_t)(power + DOUBLE_BIAS) << DOUBLE_FRACTION};
    double magnitude = (exponent ? one + fraction : fraction) * unit.value;
    if (exponent == top) magnitude = fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

static inline uint16_t narrow(double value, int fraction_bits) {
    uint64_t bits = (double_bits){value}.bits, one = UINT64_C(1) << DOUBLE_FRACTION;
    uint64_t sign = bits >> 48 & 0x8000, top = 0x7FFFu >> fraction_bits, infinity = top << fraction_bits;
    if (isnan(value)) return (uint16_t)(infinity | 1u << (fraction_bits - 1));
    int exponent = (int)(bits >> DOUBLE_FRACTION & 0x7FF) - DOUBLE_BIAS + (int)top / 2;
    int dropped = DOUBLE_FRACTION - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > DOUBLE_FRACTION + 1) return (uint16_t)sign;
    uint64_t significand = one | (bits & (one - 1));
    uint64_t magnitude = (significand + (UINT64_C(1) << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
    /* The leading one, and a carry out of the fraction, both count towards the exponent. */
    if (exponent > 1) magnitude += (uint64_t)(exponent - 1) << fraction_bits;
    return (uint16_t)(sign | (magnitude < infinity ? magnitude : infinity));
}

static double widen_e4m3(uint8_t bits) {
    int exponent = bits >> 3 & 15, fraction = bits & 7;
    double magnitude = (bits & 0x7F) == 0x7F ? NAN : ldexp(exponent ? 8 + fraction : fraction, (exponent ?: 1) - 10);
    return bits >> 7 ? -magnitude : magnitude;
}

static uint8_t narrow_to_byte(double value, int fraction_bits, double largest) {
    if (isnan(value)) return 0x7F;
    int least = 1 - (0x3F >> fraction_bits);
    double magnitude = fmin(fabs(value), largest);
    int exponent = magnitude < ldexp(1, least) ? least : ilogb(magnitude);
    int significand = (int)nearbyint(ldexp(magnitude, fraction_bits - exponent));
    return (uint8_t)((signbit(value) ? 0x80 : 0) | (((exponent - least) << fraction_bits) + significand));
}

/* Bits that a double cannot hold leave a trace in the last one that it can, so that the value is rounded only once. */
static inline double to_real(emu_number number) {
    if (!number.whole) return number.real;
    int64_t value = number.integer, exact = INT64_C(1) << (DOUBLE_FRACTION + 1);
    if ((value > exact || value < -exact) && value & 0x7FF) value = (value & ~INT64_C(0x7FF)) | 0x800;
    return (double)value;
}

static inline int64_t to_integer(emu_type type, emu_number number) {
    if (number.whole) return number.integer;
    if (number.real <= (double)LIMITS[type].least) return LIMITS[type].least;
    if (number.real >= (double)LIMITS[type].most) return LIMITS[type].most;
    return isnan(number.real) ? 0 : (int64_t)number.real;
}

emu_number emu_load(emu_type type, const void *elements, size_t index) {
    switch (type) {
    case EMU_INT8: return emu_integer(((const int8_t *)elements)[index]);
    case EMU_UINT8: return emu_integer(((const uint8_t *)elements)[index]);
    case EMU_INT16: return emu_integer(((const int16_t *)elements)[index]);
    case EMU_INT32: return emu_integer(((const int32_t *)elements)[index]);
    case EMU_UINT32: return emu_integer(((const uint32_t *)elements)[index]);
    case EMU_INT64:
    case EMU_UINT64: return emu_integer(((const int64_t *)elements)[index]);
    case EMU_FLOAT16: return emu_real(widen(((const uint16_t *)elements)[index], FLOAT16_FRACTION));
    case EMU_BFLOAT16: return emu_real(widen(((const uint16_t *)elements)[index], BFLOAT16_FRACTION));
    case EMU_FLOAT32: return emu_real(((const float *)elements)[index]);
    case EMU_FLOAT64: return emu_real(((const double *)elements)[index]);
    case EMU_FLOAT8_E4M3: return emu_real(widen_e4m3(((const uint8_t *)elements)[index]));
    case EMU_FLOAT8_E5M2: return emu_real(widen((uint16_t)(((const uint8_t *)elements)[index] << 8), FLOAT16_FRACTION));
    default: __builtin_trap();
    }
}

void emu_store(emu_type type, void *elements, size_t index, emu_number number) {
    switch (type) {
    case EMU_INT8:
    case EMU_UINT8: ((uint8_t *)elements)[index] = (uint8_t)to_integer(type, number); break;
    case EMU_INT16: ((uint16_t *)elements)[index] = (uint16_t)to_integer(type, number); break;
    case EMU_INT32:
    case EMU_UINT32: ((uint32_t *)elements)[index] = (uint32_t)to_integer(type, number); break;
    case EMU_INT64:
    case EMU_UINT64: ((int64_t *)elements)[index] = to_integer(type, number); break;
    case EMU_FLOAT16: ((uint16_t *)elements)[index] = narrow(to_real(number), FLOAT16_FRACTION); break;
    case EMU_BFLOAT16: ((uint16_t *)elements)[index] = narrow(to_real(number), BFLOAT16_FRACTION); break;
    case EMU_FLOAT32: ((float *)elements)[index] = (float)to_real(number); break;
    case EMU_FLOAT64: ((double *)elements)[index] = emu_as_real(number); break;
    case EMU_FLOAT8_E4M3: ((uint8_t *)elements)[index] = narrow_to_byte(to_real(number), 3, 448); break;
    case EMU_FLOAT8_E5M2: ((uint8_t *)elements)[index] = narrow_to_byte(to_real(number), 2, 57344); break;
    default: __builtin_trap();
    }
}

emu_number emu_round(emu_type type, emu_number number) {
    _Alignas(int64_t) char element[sizeof(int64_t)];
    emu_store(type, element, 0, number);
    return emu_load(type, element, 0);
}

static inline int64_t combine_integers(emu_operator op, int64_t a, int64_t b) {
    if (op == EMU_SUM) return (int64_t)((uint64_t)a + (uint64_t)b);
    if (op == EMU_PRODUCT) return (int64_t)((uint64_t)a * (uint64_t)b);
    return (op == EMU_MAX) == (a > b) ? a : b;
}

static inline double combine_reals(emu_operator op, double a, double b) {
    if (op == EMU_SUM) return a + b;
    if (op == EMU_PRODUCT) return a * b;
    if (isunordered(a, b)) return NAN;
    return (op == EMU_MAX) == (a > b) ? a : b;
}

emu_number emu_combine(emu_operator op, emu_number a, emu_number b) {
    if (a.whole && b.whole) return emu_integer(combine_integers(op, a.integer, b.integer));
    return emu_real(combine_reals(op, emu_as_real(a), emu_as_real(b)));
}

static inline emu_number step(const emu_reduction *reduction, emu_type type, emu_number a, emu_number b) {
    bool picks = reduction->op == EMU_MAX || reduction->op == EMU_MIN;
    if (picks && type == EMU_UINT64)
        return (reduction->op == EMU_MAX) == ((uint64_t)a.integer > (uint64_t)b.integer) ? a : b;
    if (picks && reduction->skips_nan && !a.whole && isunordered(a.real, b.real)) return isnan(a.real) ? b : a;
    return emu_combine(reduction->op, a, b);
}

__attribute__((flatten)) void emu_fold(emu_reduction reduction, emu_type type, void *into, const void *from,
                                       size_t count) {
    bool saturates = reduction.saturates && (type == EMU_INT8 || type == EMU_INT16);
    for (size_t i = 0; i < count; i++) {
        emu_number result = step(&reduction, type, emu_load(type, into, i), emu_load(type, from, i));
        emu_store(type, into, i, saturates ? emu_real(emu_as_real(result)) : result);
    }
}

void emu_fold_begin(emu_reduction reduction, emu_type type, void *input, size_t count) {
    for (size_t i = 0; reduction.scales && i < count; i++)
        emu_store(type, input, i, emu_combine(EMU_PRODUCT, emu_load(type, input, i), reduction.factor));
}

void emu_fold_end(emu_reduction reduction, emu_type type, void *result, size_t count) {
    for (size_t i = 0; reduction.divisor && i < count; i++) {
        int64_t sum = emu_load(type, result, i).integer;
        int64_t quotient = type == EMU_UINT64 ? (int64_t)((uint64_t)sum / reduction.divisor) : sum / reduction.divisor;
        emu_store(type, result, i, emu_integer(quotient));
    }
}
