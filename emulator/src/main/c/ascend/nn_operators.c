/* The operators. Each of these is a strided copy, most with a transform on the way. */
#include <math.h>

#include "nn_executor.h"

enum { DIVIDE_EXACTLY, DIVIDE_TOWARDS_ZERO, DIVIDE_DOWNWARDS };

/* Copy */

static aclnnStatus plan_copy(nn_executor *executor, const ascend_tensor *to, const ascend_tensor *from) {
    (void)executor;
    if (from->type == to->type) return ACLNN_SUCCESS;
    return emu_refuse(NN_INVALID_ARGUMENT, "converting type %d to %d is not emulated", from->type, to->type);
}

aclnnStatus aclnnInplaceCopyGetWorkspaceSize(aclTensor *to, const aclTensor *from, uint64_t *workspaceBytes,
                                             aclOpExecutor **executor) {
    nn_executor copy = {"aclnnInplaceCopy", to, from, .plan = plan_copy};
    return nn_prepare(__func__, copy, workspaceBytes, executor);
}

aclnnStatus aclnnInplaceCopy(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream) {
    return nn_launch(__func__, workspace, workspaceBytes, executor, stream);
}

/* Cast */

static aclnnStatus check_computable(const ascend_tensor *tensor) {
    if (tensor->element.type != EMU_OPAQUE) return ACLNN_SUCCESS;
    return emu_refuse(NN_INVALID_ARGUMENT, "computing with data type %d is not emulated", tensor->type);
}

static emu_number keep(const emu_transform *transform, emu_number value) {
    (void)transform;
    return value;
}

/* An A2 promises the right int8 only for an int32 between these two. Beyond them this one saturates. */
static emu_number wrap_near_zero(const emu_transform *transform, emu_number value) {
    (void)transform;
    return value.integer > -2048 && value.integer < 1920 ? value : emu_real(emu_as_real(value));
}

static aclnnStatus plan_cast(nn_executor *executor, const ascend_tensor *to, const ascend_tensor *from) {
    emu_note("from=%d to=%ld", from->type, executor->argument);
    TRY(check_computable(from));
    TRY(check_computable(to));
    if (to->type != executor->argument)
        return emu_refuse(NN_INVALID_ARGUMENT, "the target has type %d, not %ld", to->type, executor->argument);
    bool same_shape = to->rank == from->rank;
    for (size_t d = 0; same_shape && d < to->rank; d++) same_shape = to->dimensions[d].size == from->dimensions[d].size;
    if (!same_shape) return emu_refuse(NN_INVALID_ARGUMENT, "the source and the target differ in shape");
    executor->copy.transform.apply = from->type == ACL_INT32 && to->type == ACL_INT8 ? wrap_near_zero : keep;
    return ACLNN_SUCCESS;
}

aclnnStatus aclnnCastGetWorkspaceSize(const aclTensor *from, aclDataType type, aclTensor *to, uint64_t *workspaceBytes,
                                      aclOpExecutor **executor) {
    nn_executor cast = {"aclnnCast", to, from, .argument = (int)type, .plan = plan_cast};
    return nn_prepare(__func__, cast, workspaceBytes, executor);
}

aclnnStatus aclnnCast(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream) {
    return nn_launch(__func__, workspace, workspaceBytes, executor, stream);
}

/* Multiplication */

static aclnnStatus read_operand(nn_executor *executor, const ascend_tensor *tensor) {
    const emu_number *scalar = emu_handle_find(EMU_SCALAR, executor->scalar);
    if (!scalar) return emu_refuse(NN_NULL_ARGUMENT, "%p is not a live scalar", (const void *)executor->scalar);
    emu_note("dataType=%d scalar=%.17g", tensor->type, emu_as_real(*scalar));
    executor->copy.transform.operand = *scalar;
    if (tensor->type == ACL_DOUBLE) return emu_refuse(NN_INVALID_ARGUMENT, "arithmetic on type 11 is not emulated");
    return check_computable(tensor);
}

static emu_number multiply(const emu_transform *transform, emu_number value) {
    return emu_combine(EMU_PRODUCT, value, transform->operand);
}

/* An A2 first rounds the factor to float16 for a float16 tensor, and to float32 for the other two. */
static aclnnStatus plan_multiplication(nn_executor *executor, const ascend_tensor *to, const ascend_tensor *from) {
    emu_transform *transform = &executor->copy.transform;
    emu_type type = to->element.type;
    TRY(read_operand(executor, from));
    if (emu_is_float(type))
        transform->operand = emu_round(type == EMU_FLOAT16 ? type : EMU_FLOAT32, transform->operand);
    transform->apply = multiply;
    return ACLNN_SUCCESS;
}

aclnnStatus aclnnInplaceMulsGetWorkspaceSize(aclTensor *tensor, const aclScalar *factor, uint64_t *workspaceBytes,
                                             aclOpExecutor **executor) {
    nn_executor product = {"aclnnInplaceMuls", tensor, tensor, factor, .plan = plan_multiplication};
    return nn_prepare(__func__, product, workspaceBytes, executor);
}

aclnnStatus aclnnInplaceMuls(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream) {
    return nn_launch(__func__, workspace, workspaceBytes, executor, stream);
}

/* Division */

static emu_number divide_integers(const emu_transform *transform, emu_number value) {
    int64_t dividend = value.integer, divisor = transform->operand.integer;
    if (divisor == -1) return emu_combine(EMU_PRODUCT, value, transform->operand);
    bool rounds_down = dividend % divisor && (dividend < 0) != (divisor < 0);
    return emu_integer(dividend / divisor - rounds_down);
}

static emu_number divide_reals(const emu_transform *transform, emu_number value) {
    emu_type type = transform->working_type;
    double quotient = emu_round(type, emu_real(emu_round(type, value).real / transform->operand.real)).real;
    if (transform->mode == DIVIDE_EXACTLY) return emu_real(quotient);
    return emu_real(transform->mode == DIVIDE_DOWNWARDS ? floor(quotient) : trunc(quotient));
}

/* An A2 divides integers as float32, unless it rounds down. */
static aclnnStatus plan_division(nn_executor *executor, const ascend_tensor *to, const ascend_tensor *from) {
    emu_transform *transform = &executor->copy.transform;
    emu_type type = to->element.type;
    int mode = transform->mode = (int)executor->argument;
    TRY(read_operand(executor, from));
    emu_note("mode=%d", mode);
    if (mode < DIVIDE_EXACTLY || mode > DIVIDE_DOWNWARDS)
        return emu_refuse(NN_INVALID_ARGUMENT, "there is no mode %d", mode);
    if (!emu_is_float(type) && emu_as_real(transform->operand) == 0)
        return emu_refuse(NN_INVALID_ARGUMENT, "integers are divided by zero");
    if (mode == DIVIDE_DOWNWARDS && !emu_is_float(type) && transform->operand.whole) {
        transform->apply = divide_integers;
        return ACLNN_SUCCESS;
    }
    transform->working_type = emu_is_float(type) ? type : EMU_FLOAT32;
    transform->operand = emu_round(transform->working_type, transform->operand);
    transform->apply = divide_reals;
    return ACLNN_SUCCESS;
}

aclnnStatus aclnnInplaceDivsGetWorkspaceSize(aclTensor *tensor, const aclScalar *divisor, uint64_t *workspaceBytes,
                                             aclOpExecutor **executor) {
    nn_executor quotient = {"aclnnInplaceDivs", tensor, tensor, divisor, DIVIDE_EXACTLY, .plan = plan_division};
    return nn_prepare(__func__, quotient, workspaceBytes, executor);
}

aclnnStatus aclnnInplaceDivs(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream) {
    return nn_launch(__func__, workspace, workspaceBytes, executor, stream);
}

aclnnStatus aclnnInplaceDivModsGetWorkspaceSize(aclTensor *tensor, const aclScalar *divisor, int32_t mode,
                                                uint64_t *workspaceBytes, aclOpExecutor **executor) {
    nn_executor quotient = {"aclnnInplaceDivMods", tensor, tensor, divisor, mode, .plan = plan_division};
    return nn_prepare(__func__, quotient, workspaceBytes, executor);
}

aclnnStatus aclnnInplaceDivMods(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream) {
    return nn_launch(__func__, workspace, workspaceBytes, executor, stream);
}
