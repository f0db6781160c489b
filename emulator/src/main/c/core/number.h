/* The types that devices compute with, and their arithmetic. Nothing here needs the lock. */
#ifndef EMU_NUMBER_H
#define EMU_NUMBER_H

#include "call.h"

typedef enum {
    EMU_OPAQUE, /* can be moved, but not computed with */
    EMU_INT8,
    EMU_UINT8,
    EMU_INT16,
    EMU_INT32,
    EMU_UINT32,
    EMU_INT64,
    EMU_UINT64, /* an emu_number holds its bits; only reductions know that they have no sign */
    EMU_FLOAT16,
    EMU_BFLOAT16,
    EMU_FLOAT32,
    EMU_FLOAT64,
    EMU_FLOAT8_E4M3, /* both kinds stop at their largest finite value */
    EMU_FLOAT8_E5M2
} emu_type;

/* What a vendor's type code stands for. A size of 0 marks a code that is not in use. */
typedef struct {
    size_t bytes;
    emu_type type;
} emu_element;

/* Holds any element exactly. */
typedef struct {
    bool whole;
    union {
        int64_t integer;
        double real;
    };
} emu_number;

typedef enum { EMU_SUM, EMU_PRODUCT, EMU_MAX, EMU_MIN } emu_operator;

typedef struct {
    emu_operator op;
    bool saturates; /* int8 and int16 stop at their limits; wider integers always wrap */
    bool deterministic;
    bool skips_nan; /* in MAX and MIN */
    bool scales;    /* this rank's input is first multiplied by `factor` */
    emu_number factor;
    uint32_t divisor; /* if not 0, divides the result, which is an integer, towards zero */
} emu_reduction;

static inline bool emu_is_float(emu_type type) { return type >= EMU_FLOAT16; }

static inline emu_number emu_integer(int64_t value) { return (emu_number){.whole = true, .integer = value}; }

static inline emu_number emu_real(double value) { return (emu_number){.real = value}; }

static inline double emu_as_real(emu_number number) { return number.whole ? (double)number.integer : number.real; }

emu_number emu_load(emu_type type, const void *elements, size_t index);

/*
 * A floating-point type takes the nearest value, and the even one of two. An integer type wraps an integer; it cuts a
 * real towards zero and to its limits, and takes NaN as 0.
 */
void emu_store(emu_type type, void *elements, size_t index, emu_number number);

/* What the number becomes when it is stored. */
emu_number emu_round(emu_type type, emu_number number);

/* Integers wrap, unless one of the two is real. A NaN wins both MAX and MIN. */
emu_number emu_combine(emu_operator op, emu_number a, emu_number b);

/* One step of a reduction, whose result is rounded to the type. */
void emu_fold(emu_reduction reduction, emu_type type, void *into, const void *from, size_t count);

/* What a reduction does to a rank's input before the first step, and to the result after the last. */
void emu_fold_begin(emu_reduction reduction, emu_type type, void *input, size_t count);
void emu_fold_end(emu_reduction reduction, emu_type type, void *result, size_t count);

#endif
