/* The operators that compute. Sixteen-bit floats are written as their bits. */
#include <math.h>

#include "support.h"

#if CANN_9

typedef aclnnStatus launcher(void *workspace, uint64_t bytes, aclOpExecutor *executor, aclrtStream stream);

static _Thread_local uint64_t needed;
static _Thread_local aclOpExecutor *executor;

static aclTensor *vector(void *storage, aclDataType type, int64_t size) {
    return aclCreateTensor(&size, 1, type, NULL, 0, ACL_FORMAT_ND, &size, 1, storage);
}

static aclScalar *real(double value) { return aclCreateScalar(&value, ACL_DOUBLE); }

static aclScalar *whole(int64_t value) { return aclCreateScalar(&value, ACL_INT64); }

static aclnnStatus launch(launcher *second_step) {
    return second_step(device_memory(needed), needed, executor, stream);
}

static char *cast(char *in, aclDataType from, aclDataType to, int64_t size) {
    char *out = device_memory(8 * (size_t)size);
    OK(aclnnCastGetWorkspaceSize(vector(in, from, size), to, vector(out, to, size), &needed, &executor));
    OK(launch(aclnnCast));
    return out;
}

static char *multiplied(char *data, aclDataType type, int64_t size, aclScalar *factor) {
    OK(aclnnInplaceMulsGetWorkspaceSize(vector(data, type, size), factor, &needed, &executor));
    OK(launch(aclnnInplaceMuls));
    return data;
}

static char *divided(char *data, aclDataType type, int64_t size, aclScalar *divisor, int mode) {
    OK(aclnnInplaceDivModsGetWorkspaceSize(vector(data, type, size), divisor, mode, &needed, &executor));
    OK(launch(aclnnInplaceDivMods));
    return data;
}

TEST(small_numbers_survive_a_cast_between_any_two_types) {
    const aclDataType types[] = {ACL_INT8,  ACL_UINT8,   ACL_INT16, ACL_INT32,
                                 ACL_INT64, ACL_FLOAT16, ACL_BF16,  ACL_FLOAT};
    for (int from = 0; from < 8; from++)
        for (int to = 0; to < 8; to++) {
            char *start = cast(UPLOAD(int32_t, 0, 1, 127), ACL_INT32, types[from], 3);
            ENDS_AS(cast(cast(start, types[from], types[to], 3), types[to], ACL_FLOAT, 3), float, 0, 1, 127);
        }
}

TEST(every_float16_and_bfloat16_survives_float32) {
    static uint16_t bits[1 << 16];
    for (int brain = 0; brain < 2; brain++) {
        aclDataType type = brain ? ACL_BF16 : ACL_FLOAT16;
        for (int i = 0; i < 1 << 16; i++) bits[i] = (i & 0x7FFF) > (brain ? 0x7F80 : 0x7C00) ? 0 : (uint16_t)i;
        char *back = cast(cast(upload(bits, sizeof bits), type, ACL_FLOAT, 1 << 16), ACL_FLOAT, type, 1 << 16);
        OK(aclrtSynchronizeStream(stream));
        CHECK(holds(back, bits, sizeof bits));
    }
}

TEST(a_cast_to_a_float_rounds_once_to_even) {
    ENDS_AS(cast(UPLOAD(float, 2049, 2051, 65519, -65520, 0x1p-25f, 0x1.1p-25f, NAN), ACL_FLOAT, ACL_FLOAT16, 7),
            uint16_t, 0x6800, 0x6802, 0x7BFF, 0xFC00, 0, 1, 0x7E00);
    ENDS_AS(cast(UPLOAD(float, 257, 259, 0x1.FFp127f), ACL_FLOAT, ACL_BF16, 3), uint16_t, 0x4380, 0x4382, 0x7F80);
    int64_t tie = INT64_C(257) << 54;
    ENDS_AS(cast(UPLOAD(int64_t, tie, tie + 1, -tie - 1), ACL_INT64, ACL_BF16, 3), uint16_t, 0x5E80, 0x5E81, 0xDE81);
    ENDS_AS(cast(UPLOAD(double, 0x1.000001p0, 0x1.000003p0), ACL_DOUBLE, ACL_FLOAT, 2), float, 1, 0x1.000004p0f);
    ENDS_AS(cast(UPLOAD(uint16_t, 1, 0xBE00), ACL_FLOAT16, ACL_FLOAT, 2), float, 0x1p-24f, -1.5f);
}

TEST(a_cast_to_an_integer_cuts_and_int8_wraps_only_near_zero) {
    ENDS_AS(cast(UPLOAD(float, 1.9f, -1.9f, NAN, 1e30f), ACL_FLOAT, ACL_INT32, 4), int32_t, 1, -1, 0, INT32_MAX);
    ENDS_AS(cast(UPLOAD(uint8_t, 255), ACL_UINT8, ACL_INT32, 1), int32_t, 255);
    ENDS_AS(cast(UPLOAD(int32_t, 0x10102, -1), ACL_INT32, ACL_UINT8, 2), uint8_t, 2, 255);
    ENDS_AS(cast(UPLOAD(int32_t, 200, -2047, 2048, -2048), ACL_INT32, ACL_INT8, 4), int8_t, -56, 1, 127, -128);
}

TEST(a_factor_is_rounded_for_float16_but_not_for_bfloat16_and_integers_wrap) {
    ENDS_AS(multiplied(UPLOAD(float, 1.5f, -2), ACL_FLOAT, 2, real(2)), float, 3, -4);
    ENDS_AS(multiplied(UPLOAD(uint16_t, 0x4200), ACL_FLOAT16, 1, real(2049)), uint16_t, 0x6E00); /* 3 * 2048 */
    ENDS_AS(multiplied(UPLOAD(uint16_t, 0x4040), ACL_BF16, 1, real(257)), uint16_t, 0x4441);     /* 771 is 772 */
    ENDS_AS(multiplied(UPLOAD(int64_t, INT64_MAX - 2), ACL_INT64, 1, whole(-1)), int64_t, 2 - INT64_MAX);
    ENDS_AS(multiplied(UPLOAD(int32_t, INT32_MAX), ACL_INT32, 1, whole(2)), int32_t, -2);
}

TEST(division_rounds_by_its_mode) {
    ENDS_AS(divided(UPLOAD(float, 7, -7), ACL_FLOAT, 2, real(2), 0), float, 3.5f, -3.5f);
    ENDS_AS(divided(UPLOAD(float, 7, -7), ACL_FLOAT, 2, whole(2), 1), float, 3, -3);
    ENDS_AS(divided(UPLOAD(float, 7, -7), ACL_FLOAT, 2, real(2), 2), float, 3, -4);
    ENDS_AS(divided(UPLOAD(int64_t, 33554434, -7), ACL_INT64, 2, whole(2), 1), int64_t, 16777216, -3); /* by float32 */
    ENDS_AS(divided(UPLOAD(int64_t, INT64_MIN), ACL_INT64, 1, whole(-1), 2), int64_t, INT64_MIN);
    ENDS_AS(divided(UPLOAD(int32_t, INT32_MAX, -7, -6), ACL_INT32, 3, whole(3), 2), int32_t, INT32_MAX / 3, -3, -2);
}

TEST(int32_goes_through_float32_when_it_is_divided_towards_zero) {
    ENDS_AS(divided(UPLOAD(int32_t, -7, 2 * 0x1000001), ACL_INT32, 2, whole(2), 1), int32_t, -3, 0x1000000);
}

TEST(an_operator_touches_only_its_view) {
    char *data = UPLOAD(float, 1, 2, 3, 4);
    aclTensor *odd =
        aclCreateTensor(ARRAY(int64_t, 2), 1, ACL_FLOAT, ARRAY(int64_t, 2), 1, 2, ARRAY(int64_t, 4), 1, data);
    OK(aclnnInplaceDivsGetWorkspaceSize(odd, real(3), &needed, &executor));
    OK(launch(aclnnInplaceDivs));
    ENDS_AS(data, float, 1, 2.0f / 3, 3, 4.0f / 3);
}

TEST(bad_arithmetic_is_refused) {
    char *data = device_memory(32);
    aclTensor *ints = vector(data, ACL_INT32, 2), *floats = vector(device_memory(8), ACL_FLOAT, 2);
    REFUSED(NULL, aclCreateScalar(NULL, ACL_DOUBLE), "null");
    REFUSED(NULL, aclCreateScalar(&needed, ACL_FLOAT), "data type 0");
    REFUSED(161002, aclnnCastGetWorkspaceSize(ints, ACL_INT8, floats, &needed, &executor), "type 0, not 2");
    REFUSED(161002, aclnnCastGetWorkspaceSize(vector(data, ACL_INT8, 1), 0, floats, &needed, &executor), "shape");
    REFUSED(161002, aclnnCastGetWorkspaceSize(vector(data, 10, 2), 0, floats, &needed, &executor), "type 10");
    REFUSED(161001, aclnnInplaceMulsGetWorkspaceSize(ints, NULL, &needed, &executor), "not a live scalar");
    REFUSED(161002, aclnnInplaceDivModsGetWorkspaceSize(ints, whole(1), 3, &needed, &executor), "no mode 3");
    REFUSED(161002, aclnnInplaceDivModsGetWorkspaceSize(ints, whole(0), 2, &needed, &executor), "by zero");

    OK(aclnnCastGetWorkspaceSize(vector(data, ACL_INT8, 2), ACL_INT32, ints, &needed, &executor));
    REFUSED(161002, launch(aclnnCast), "overlap");
    aclScalar *two = whole(2);
    OK(aclnnInplaceMulsGetWorkspaceSize(ints, two, &needed, &executor));
    REFUSED(161002, launch(aclnnInplaceDivs), "made for aclnnInplaceMuls");
    OK(aclnnInplaceMulsGetWorkspaceSize(ints, two, &needed, &executor));
    REFUSED(161002, aclnnInplaceMuls(device_memory(needed + 1) + 1, needed, executor, stream), "not aligned");
    OK(aclnnInplaceMulsGetWorkspaceSize(ints, two, &needed, &executor));
    OK(aclDestroyScalar(two));
    REFUSED(161001, launch(aclnnInplaceMuls), "scalar was destroyed");
    REFUSED(161001, aclDestroyScalar(two), "not a live scalar");
}

#endif
