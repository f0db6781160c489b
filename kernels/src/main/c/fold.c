/* One pass of a reduction. ScalarFoldKernel.java is its twin, and the two give the same bits. */
#include "kernels.h"
#include "small_float.h"

/* These three are in the order of ElementType.java, Operator.java and Pass.java. */
enum type {
    BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64,
    FLOAT8_E4M3FN, FLOAT8_E5M2, FLOAT16, BFLOAT16, FLOAT32, FLOAT64
};
enum operator { SUM, PRODUCT, MIN, MAX, AVG, BAND, BOR, BXOR, PREMUL_SUM };
enum pass { SINGLE, PAIR, FIRST, MIDDLE, LAST };

/* The pass reads left and right. It writes out, and also copy unless that is null. */
struct job {
    const char *left, *right;
    char *out, *copy;
    enum operator op;
    enum pass pass;
    int64_t elements;
    uint64_t factor;
    int32_t inputs;
};

INLINE bool reads_partials(enum pass pass) { return pass == MIDDLE || pass == LAST; }
INLINE bool writes_partials(enum pass pass) { return pass == FIRST || pass == MIDDLE; }
INLINE bool is_floating(enum type type) { return type >= FLOAT8_E4M3FN; }
INLINE bool is_unsigned(enum type type) { return type >= UINT8 && type <= UINT64; }

INLINE int width(enum type type) {
    switch (type) {
    case INT16: case UINT16: case FLOAT16: case BFLOAT16: return 2;
    case INT32: case UINT32: case FLOAT32: return 4;
    case INT64: case UINT64: case FLOAT64: return 8;
    default: return 1;
    }
}

/* The bytes in a partial result, which is also one lane of a register. */
INLINE int lane_width(enum type type) { return is_floating(type) && width(type) < 4 ? 4 : width(type); }

/* Loads a register's worth of elements, in the accumulator's type. */
INLINE u32 widen(enum type type, const char *from) {
    switch (type) {
    case BOOL: return (u32)((LOAD(u8, from) != 0) & 1);
    case FLOAT8_E4M3FN: return decode(E4M3FN_FORMAT, expand(__builtin_convertvector(LOAD(bytes, from), shorts)));
    case FLOAT8_E5M2: return from_float16(__builtin_convertvector(LOAD(bytes, from), shorts) << 8);
    case FLOAT16: return from_float16(LOAD(shorts, from));
    case BFLOAT16: return expand(LOAD(shorts, from)) << 16;
    default: return LOAD(u32, from);
    }
}

INLINE void narrow(enum type type, char *to, u32 x) {
    switch (type) {
    case FLOAT8_E4M3FN: STORE(bytes, to, __builtin_convertvector(truncate(encode(E4M3FN_FORMAT, x)), bytes)); break;
    case FLOAT8_E5M2: STORE(bytes, to, __builtin_convertvector(truncate(encode(E5M2_FORMAT, x)), bytes)); break;
    case FLOAT16: STORE(shorts, to, to_float16(x)); break;
    case BFLOAT16: STORE(shorts, to, truncate(round_to_bfloat16(x) >> 16)); break;
    default: STORE(u32, to, x);
    }
}

/* Applies a C operator to two registers, whose lanes have the accumulator's type. Integers are taken as unsigned. */
#define APPLY(type, a, operator, b)                                                                                    \
    (type == FLOAT64      ? (u32)((f64)(a) operator (f64)(b))                                                          \
     : is_floating(type)  ? (u32)((f32)(a) operator (f32)(b))                                                          \
     : width(type) == 1   ? (u32)((u8)(a) operator (u8)(b))                                                            \
     : width(type) == 2   ? (u32)((u16)(a) operator (u16)(b))                                                          \
     : width(type) == 4   ? (u32)((u32)(a) operator (u32)(b))                                                          \
                          : (u32)((u64)(a) operator (u64)(b)))

INLINE i32 less(enum type type, u32 a, u32 b) {
    switch (type) {
    case INT8: return (i32)((i8)a < (i8)b);
    case INT16: return (i32)((i16)a < (i16)b);
    case INT32: return (i32)a < (i32)b;
    case INT64: return (i32)((i64)a < (i64)b);
    default: return (i32)APPLY(type, a, <, b);
    }
}

/* Of two NaNs the first wins. The processor would choose by the order of the operands, which a compiler may swap. */
INLINE u32 combine(enum type type, enum operator op, u32 a, u32 b) {
    if (is_floating(type)) b = blend((i32)APPLY(type, a, !=, a), a, b);
    /* Equal floating-point values differ in their bits only if they are zeros, and -0 counts as the lesser. */
    u32 equal = is_floating(type) ? APPLY(type, a, ==, b) : splat(0);
    switch (op) {
    case PRODUCT: return APPLY(type, a, *, b);
    case MIN: return blend(less(type, a, b), a, b) | (equal & a);
    case MAX: return blend(less(type, b, a), a, b) & (~equal | a);
    case BAND: return a & b;
    case BOR: return a | b;
    case BXOR: return a ^ b;
    default: return APPLY(type, a, +, b);
    }
}

INLINE u32 broadcast(enum type type, uint64_t bits) {
    switch (lane_width(type)) {
    case 1: return (u32)((u8){0} + (uint8_t)bits);
    case 2: return (u32)((u16){0} + (uint16_t)bits);
    case 4: return splat((uint32_t)bits);
    default: return (u32)((u64){0} + bits);
    }
}

/* The loop for whole registers. `op` combines two terms, and job.op may add a factor or a division to a SUM. */
INLINE void fold_registers(enum type type, enum operator op, struct job job) {
    bool scales = op == SUM && job.op == PREMUL_SUM, divides = op == SUM && is_floating(type) && job.op == AVG;
    u32 factor = broadcast(type, job.factor);
    u32 divisor = type == FLOAT64 ? (u32)((f64){0} + (double)job.inputs) : (u32)((f32){0} + (float)job.inputs);
    for (int64_t i = 0; i < job.elements; i += VECTOR / lane_width(type)) {
        int64_t element = i * width(type), partial = i * lane_width(type);
        u32 value;
        if (reads_partials(job.pass) && type != BOOL) {
            value = LOAD(u32, job.left + partial);
        } else {
            value = widen(type, job.left + element);
            if (scales) value = APPLY(type, value, *, factor);
        }
        if (job.pass != SINGLE) {
            u32 term = widen(type, job.right + element);
            value = combine(type, op, value, scales ? APPLY(type, term, *, factor) : term);
        }
        if (writes_partials(job.pass)) {
            STORE(u32, job.out + partial, value);
        } else {
            if (divides) value = APPLY(type, value, /, divisor);
            narrow(type, job.out + element, value);
            if (job.copy) narrow(type, job.copy + element, value);
        }
    }
}

/*
 * The sum of two bfloat16 inputs. It takes the even and the odd elements of a register in turn, and so never moves a
 * value between lanes. Returns how many elements it has done.
 */
static int64_t add_bfloat16(struct job job) {
    int64_t at = 0;
    for (; at + VECTOR <= 2 * job.elements; at += VECTOR) {
        u32 a = LOAD(u32, job.left + at), b = LOAD(u32, job.right + at);
        u32 even = (u32)((f32)(a << 16) + (f32)(b << 16)), odd = (u32)((f32)(a & 0xFFFF0000) + (f32)(b & 0xFFFF0000));
        u32 both = round_pairs_to_bfloat16(even, odd);
        STORE(u32, job.out + at, both);
        if (job.copy) STORE(u32, job.copy + at, both);
    }
    return at / 2;
}

/* Sums are the usual case, so each of their passes gets a loop without branches on the operator and the pass. */
INLINE void sum_registers(enum type type, struct job job) {
#define SUM_AS(pass) \
    fold_registers(type, SUM, (struct job){job.left, job.right, job.out, job.copy, SUM, pass, job.elements, 0, 0})
    if (width(type) == lane_width(type) || job.pass == PAIR) SUM_AS(PAIR);
    else if (job.pass == FIRST) SUM_AS(FIRST);
    else if (job.pass == MIDDLE) SUM_AS(MIDDLE);
    else SUM_AS(LAST);
}

INLINE void fold_type(enum type type, struct job job) {
    bool bitwise = type == BOOL || type == INT8, ordered = type != BOOL, arithmetic = ordered && !is_unsigned(type);
    if (bitwise && job.op == BAND) fold_registers(type, BAND, job);
    else if (bitwise && job.op == BOR) fold_registers(type, BOR, job);
    else if (bitwise && job.op == BXOR) fold_registers(type, BXOR, job);
    else if (ordered && job.op == MIN) fold_registers(type, MIN, job);
    else if (ordered && job.op == MAX) fold_registers(type, MAX, job);
    else if (arithmetic && job.op == PRODUCT) fold_registers(type, PRODUCT, job);
    else if (arithmetic && job.op == SUM && job.pass != SINGLE) sum_registers(type, job);
    else if (arithmetic) fold_registers(type, SUM, job);
}

static __attribute__((noinline)) void fold_any_type(enum type type, const struct job *job) {
#define CASE(constant) case constant: fold_type(constant, *job); break
    switch (type) {
        CASE(BOOL); CASE(INT8); CASE(INT16); CASE(INT32); CASE(INT64);
        CASE(UINT8); CASE(UINT16); CASE(UINT32); CASE(UINT64);
        CASE(FLOAT8_E4M3FN); CASE(FLOAT8_E5M2); CASE(FLOAT16); CASE(BFLOAT16); CASE(FLOAT32); CASE(FLOAT64);
    }
}

static void copy_bytes(char *to, const char *from, int64_t count) {
    for (int64_t i = 0; i < count; i++) to[i] = from[i];
}

/* Folds whole registers in place, and the rest in registers that are padded with zeros. */
static void fold_with_tail(enum type type, struct job job) {
    int left_width = reads_partials(job.pass) ? lane_width(type) : width(type);
    int out_width = writes_partials(job.pass) ? lane_width(type) : width(type);
    int64_t rest = job.elements & (VECTOR / lane_width(type) - 1), whole = job.elements - rest;
    job.elements = whole;
    fold_any_type(type, &job);
    if (rest == 0) return;

    u32 left = {0}, right = {0}, out;
    copy_bytes((char *)&left, job.left + whole * left_width, rest * left_width);
    copy_bytes((char *)&right, job.right + whole * width(type), rest * width(type));
    struct job tail = {(char *)&left, (char *)&right, (char *)&out, 0, job.op, job.pass, rest, job.factor, job.inputs};
    fold_any_type(type, &tail);
    copy_bytes(job.out + whole * out_width, (char *)&out, rest * out_width);
    if (job.copy) copy_bytes(job.copy + whole * out_width, (char *)&out, rest * out_width);
}

INLINE uint64_t load_integer(int size, bool is_signed, const char *from) {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, from, size);
    return is_signed ? (uint64_t)((int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size)) : bits;
}

/* The average of integers has partial sums of 64 bits, and no instruction set divides integers in vectors. */
INLINE void average_integers(int size, bool is_signed, struct job job) {
    for (int64_t i = 0; i < job.elements; i++) {
        uint64_t sum = reads_partials(job.pass) ? LOAD(uint64_t, job.left + i * 8)
                                                : load_integer(size, is_signed, job.left + i * size);
        if (job.pass != SINGLE) sum += load_integer(size, is_signed, job.right + i * size);
        if (writes_partials(job.pass)) {
            STORE(uint64_t, job.out + i * 8, sum);
            continue;
        }
        if (job.inputs == 2) sum = is_signed ? (uint64_t)((int64_t)sum / 2) : sum / 2;
        else sum = is_signed ? (uint64_t)((int64_t)sum / job.inputs) : sum / (uint64_t)job.inputs;
        __builtin_memcpy(job.out + i * size, &sum, size);
        if (job.copy) __builtin_memcpy(job.copy + i * size, &sum, size);
    }
}

/* From the lowest up, `spec` has a byte each for the type, the operator, the pass, and whether to write `copy`. */
ROUTINE(fold)(char *left, int64_t left_at, char *right, int64_t right_at, char *out, int64_t out_at, char *copy,
              int64_t copy_at, int64_t elements, int64_t spec, int64_t factor, int64_t inputs) {
    enum type type = spec & 0xFF;
    struct job job = {left + left_at, right + right_at, out + out_at, spec >> 24 ? copy + copy_at : 0,
                      spec >> 8 & 0xFF, spec >> 16 & 0xFF, elements, (uint64_t)factor, (int32_t)inputs};
    if (job.op == AVG && !is_floating(type)) {
        if (width(type) == 1) average_integers(1, !is_unsigned(type), job);
        else if (width(type) == 2) average_integers(2, !is_unsigned(type), job);
        else if (width(type) == 4) average_integers(4, !is_unsigned(type), job);
        else average_integers(8, !is_unsigned(type), job);
        return 0;
    }

    /* Cases that give the same bits share a loop. */
    if (is_unsigned(type) && job.op != MIN && job.op != MAX) type -= UINT8 - INT8;
    if (type != BOOL && (job.op == BAND || job.op == BOR || job.op == BXOR)) {
        job.elements *= width(type);
        type = INT8;
    }

    if (type == BFLOAT16 && job.op == SUM && job.pass == PAIR) {
        int64_t done = add_bfloat16(job);
        job.left += 2 * done;
        job.right += 2 * done;
        job.out += 2 * done;
        if (job.copy) job.copy += 2 * done;
        job.elements -= done;
    }
    fold_with_tail(type, job);
    return 0;
}
