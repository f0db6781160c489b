import static io.ccl4j.bindings.generated.ascend.acl_h.*;
import static io.ccl4j.bindings.generated.ascend.hccl_h.*;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.generated.ascend.HcclRootInfo;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** An all-reduce over every NPU of this machine, a thread for each, with the bindings and nothing else of ccl4j. */
public final class PlainHccl {
    private PlainHccl() {}

    public static void main(String[] args) throws Exception {
        Cann.load();
        checkAcl(aclInit(MemorySegment.NULL));
        try (Arena arena = Arena.ofShared()) {
            MemorySegment count = arena.allocate(JAVA_INT);
            checkAcl(aclrtGetDeviceCount(count));
            int size = count.get(JAVA_INT, 0);

            MemorySegment rootInfo = HcclRootInfo.allocate(arena);
            checkAcl(aclrtSetDevice(0));
            checkHccl(HcclGetRootInfo(rootInfo));

            // The current device belongs to the operating system's thread, so virtual threads will not do.
            try (var threads = Executors.newFixedThreadPool(size)) {
                List<Future<Float>> sums = new ArrayList<>();
                for (int device = 0; device < size; device++) {
                    int rank = device;
                    sums.add(threads.submit(() -> sumOfRanks(size, rootInfo, rank)));
                }
                for (int rank = 0; rank < size; rank++)
                    IO.println("rank " + rank + " has " + sums.get(rank).get());
            }
        }
        checkAcl(aclrtResetDevice(0));
        checkAcl(aclFinalize());
    }

    private static float sumOfRanks(int size, MemorySegment rootInfo, int rank) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(ADDRESS);
            checkAcl(aclrtSetDevice(rank));
            checkHccl(HcclCommInitRootInfo(size, rootInfo, rank, out));
            MemorySegment comm = out.get(ADDRESS, 0);
            checkAcl(aclrtCreateStream(out));
            MemorySegment stream = out.get(ADDRESS, 0);
            checkAcl(aclrtMalloc(out, Float.BYTES, ACL_MEM_MALLOC_HUGE_FIRST()));
            MemorySegment onDevice = out.get(ADDRESS, 0);

            MemorySegment value = arena.allocateFrom(JAVA_FLOAT, (float) rank);
            checkAcl(aclrtMemcpy(onDevice, Float.BYTES, value, Float.BYTES, ACL_MEMCPY_HOST_TO_DEVICE()));
            checkHccl(HcclAllReduce(onDevice, onDevice, 1, HCCL_DATA_TYPE_FP32(), HCCL_REDUCE_SUM(), comm, stream));
            checkHccl(HcclBarrier(comm, stream));
            checkAcl(aclrtSynchronizeStream(stream));
            checkAcl(aclrtMemcpy(value, Float.BYTES, onDevice, Float.BYTES, ACL_MEMCPY_DEVICE_TO_HOST()));

            checkHccl(HcclCommDestroy(comm));
            checkAcl(aclrtFree(onDevice));
            checkAcl(aclrtDestroyStream(stream));
            checkAcl(aclrtResetDevice(rank));
            return value.get(JAVA_FLOAT, 0);
        }
    }

    private static void checkAcl(int status) {
        if (status == ACL_SUCCESS()) return;
        MemorySegment text = aclGetRecentErrMsg();
        throw new IllegalStateException("ACL error " + status + (text.address() == 0 ? "" : ": " + text.getString(0)));
    }

    private static void checkHccl(int status) {
        if (status != HCCL_SUCCESS())
            throw new IllegalStateException(
                    "HCCL: " + HcclGetErrorString(status).getString(0));
    }
}
