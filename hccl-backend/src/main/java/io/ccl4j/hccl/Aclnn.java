package io.ccl4j.hccl;

import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.generated.ascend.aclnn_h;
import io.ccl4j.spi.Launch;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The operator library's functions, checked. An operator's two calls are one method. */
final class Aclnn {
    /** An operator's first call checks its arguments, and gives a workspace size and an executor for one launch. */
    private interface FirstCall {
        int call(MemorySegment workspaceBytes, MemorySegment executor);
    }

    private interface SecondCall {
        int call(MemorySegment workspace, long workspaceBytes, MemorySegment executor, MemorySegment stream);
    }

    private Aclnn() {}

    /** Describes a view of one-dimensional ND storage. The arrays are copied. */
    static long createTensor(long[] sizes, int type, long[] strides, long offset, long storageElements, long storage) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment tensor = aclnn_h.aclCreateTensor(
                    arena.allocateFrom(JAVA_LONG, sizes),
                    sizes.length,
                    type,
                    arena.allocateFrom(JAVA_LONG, strides),
                    offset,
                    aclnn_h.ACL_FORMAT_ND(),
                    arena.allocateFrom(JAVA_LONG, storageElements),
                    1,
                    ofAddress(storage));
            return created("aclCreateTensor", tensor);
        }
    }

    static void destroyTensor(long tensor) {
        Acl.check("aclDestroyTensor", aclnn_h.aclDestroyTensor(ofAddress(tensor)));
    }

    static long createScalar(double value) {
        try (Arena arena = Arena.ofConfined()) {
            return created(
                    "aclCreateScalar",
                    aclnn_h.aclCreateScalar(arena.allocateFrom(JAVA_DOUBLE, value), aclnn_h.ACL_DOUBLE()));
        }
    }

    static void destroyScalar(long scalar) {
        Acl.check("aclDestroyScalar", aclnn_h.aclDestroyScalar(ofAddress(scalar)));
    }

    static void inplaceCopy(long to, long from, Launch launch) {
        run(
                "aclnnInplaceCopy",
                (bytes, executor) ->
                        aclnn_h.aclnnInplaceCopyGetWorkspaceSize(ofAddress(to), ofAddress(from), bytes, executor),
                aclnn_h::aclnnInplaceCopy,
                launch);
    }

    static void cast(long from, int type, long to, Launch launch) {
        run(
                "aclnnCast",
                (bytes, executor) ->
                        aclnn_h.aclnnCastGetWorkspaceSize(ofAddress(from), type, ofAddress(to), bytes, executor),
                aclnn_h::aclnnCast,
                launch);
    }

    /** Along dimension 0. */
    static void indexSelect(long from, long index, long to, Launch launch) {
        run(
                "aclnnIndexSelect",
                (bytes, executor) -> aclnn_h.aclnnIndexSelectGetWorkspaceSize(
                        ofAddress(from), 0, ofAddress(index), ofAddress(to), bytes, executor),
                aclnn_h::aclnnIndexSelect,
                launch);
    }

    /** Along dimension 0, the only one for which the operator leaves the rest of a contiguous tensor untouched. */
    static void inplaceIndexCopy(long to, long index, long from, Launch launch) {
        run(
                "aclnnInplaceIndexCopy",
                (bytes, executor) -> aclnn_h.aclnnInplaceIndexCopyGetWorkspaceSize(
                        ofAddress(to), 0, ofAddress(index), ofAddress(from), bytes, executor),
                aclnn_h::aclnnInplaceIndexCopy,
                launch);
    }

    static void inplaceMuls(long tensor, long scalar, Launch launch) {
        run(
                "aclnnInplaceMuls",
                (bytes, executor) ->
                        aclnn_h.aclnnInplaceMulsGetWorkspaceSize(ofAddress(tensor), ofAddress(scalar), bytes, executor),
                aclnn_h::aclnnInplaceMuls,
                launch);
    }

    static void inplaceDivs(long tensor, long scalar, Launch launch) {
        run(
                "aclnnInplaceDivs",
                (bytes, executor) ->
                        aclnn_h.aclnnInplaceDivsGetWorkspaceSize(ofAddress(tensor), ofAddress(scalar), bytes, executor),
                aclnn_h::aclnnInplaceDivs,
                launch);
    }

    private static void run(String operator, FirstCall plan, SecondCall enqueue, Launch launch) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(JAVA_LONG, 2);
            Acl.check(operator + "GetWorkspaceSize", plan.call(out, out.asSlice(Long.BYTES)));
            long bytes = out.getAtIndex(JAVA_LONG, 0);
            MemorySegment executor = ofAddress(out.getAtIndex(JAVA_LONG, 1));
            MemorySegment workspace;
            try {
                workspace = ofAddress(bytes == 0 ? 0 : launch.deviceScratch(bytes));
            } catch (RuntimeException e) {
                discard(executor);
                throw e;
            }
            Acl.check(operator, enqueue.call(workspace, bytes, executor, ofAddress(launch.stream())));
        }
    }

    /**
     * Frees an executor that will not be launched, if this release can. Another failure is on its way to the caller.
     */
    private static void discard(MemorySegment executor) {
        Cann cann = Cann.load();
        if (!cann.has("aclSetAclOpExecutorRepeatable") || !cann.has("aclDestroyAclOpExecutor")) return;
        boolean freed = aclnn_h.aclSetAclOpExecutorRepeatable(executor) == aclnn_h.ACLNN_SUCCESS()
                && aclnn_h.aclDestroyAclOpExecutor(executor) == aclnn_h.ACLNN_SUCCESS();
        if (!freed) Acl.recentError();
    }

    private static long created(String function, MemorySegment handle) {
        if (handle.address() == 0) throw new NativeCallException(function, -1, Acl.recentError());
        return handle.address();
    }
}
