package io.ccl4j.hccl;

import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.generated.ascend.aclnn_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The operator library's functions, one checked method each. */
final class Aclnn {
    /** An operator that is ready for one launch. */
    record Plan(long workspaceBytes, long executor) {}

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
            if (tensor.address() == 0) throw new NativeCallException("aclCreateTensor", -1, Acl.recentError());
            return tensor.address();
        }
    }

    static void destroyTensor(long tensor) {
        Acl.check("aclDestroyTensor", aclnn_h.aclDestroyTensor(ofAddress(tensor)));
    }

    static Plan inplaceCopyGetWorkspaceSize(long to, long from) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(JAVA_LONG, 2);
            Acl.check(
                    "aclnnInplaceCopyGetWorkspaceSize",
                    aclnn_h.aclnnInplaceCopyGetWorkspaceSize(ofAddress(to), ofAddress(from), out, out.asSlice(8)));
            return new Plan(out.getAtIndex(JAVA_LONG, 0), out.getAtIndex(JAVA_LONG, 1));
        }
    }

    static void inplaceCopy(long workspace, Plan plan, long stream) {
        Acl.check(
                "aclnnInplaceCopy",
                aclnn_h.aclnnInplaceCopy(
                        ofAddress(workspace), plan.workspaceBytes, ofAddress(plan.executor), ofAddress(stream)));
    }
}
