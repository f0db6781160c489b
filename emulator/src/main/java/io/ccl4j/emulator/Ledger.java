package io.ccl4j.emulator;

import io.ccl4j.emulator.CallLog.Call;
import io.ccl4j.emulator.CallLog.Resource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Pairs the calls that make things with those that give them back. */
final class Ledger {
    private record Rule(Resource.Kind kind, String argument, Pattern makes, Pattern ends) {
        Rule(Resource.Kind kind, String argument, String makes, String ends) {
            this(kind, argument, Pattern.compile(makes), Pattern.compile(ends));
        }
    }

    /** The same memory can be imported again before it is closed; {@code copy} tells those apart. */
    private record Key(long pid, Rule rule, String id, int copy) {
        Key withCopy(int other) {
            return new Key(pid, rule, id, other);
        }
    }

    private static final List<Rule> RULES = List.of(
            new Rule(Resource.Kind.DEVICE_MEMORY, "address", "aclrtMalloc", "aclrtFree"),
            new Rule(Resource.Kind.PINNED_MEMORY, "address", "aclrtMallocHost", "aclrtFreeHost"),
            new Rule(Resource.Kind.STREAM, "stream", "aclrtCreateStream", "aclrtDestroyStream.*"),
            new Rule(Resource.Kind.EVENT, "event", "aclrtCreateEvent.*", "aclrtDestroyEvent"),
            new Rule(Resource.Kind.COMMUNICATOR, "comm", "HcclCommInit.*", "HcclCommDestroy"),
            new Rule(Resource.Kind.TENSOR, "tensor", "aclCreateTensor", "aclDestroyTensor"),
            new Rule(Resource.Kind.SCALAR, "scalar", "aclCreateScalar", "aclDestroyScalar"),
            new Rule(Resource.Kind.EXECUTOR, "executor", "aclnn.*GetWorkspaceSize", "aclnn.*|aclDestroyAclOpExecutor"),
            new Rule(Resource.Kind.IMPORTED_MEMORY, "address", "aclrtIpcMemImportByKey", "aclrtIpcMemClose"),
            new Rule(Resource.Kind.DEVICE_MEMORY, "address", "cuMemAlloc_v2", "cuMemFree_v2"),
            new Rule(Resource.Kind.PINNED_MEMORY, "address", "cuMemAllocHost_v2", "cuMemFreeHost"),
            new Rule(Resource.Kind.IMPORTED_MEMORY, "address", "cuIpcOpenMemHandle_v2", "cuIpcCloseMemHandle"),
            new Rule(Resource.Kind.STREAM, "stream", "cuStreamCreate.*", "cuStreamDestroy_v2"),
            new Rule(Resource.Kind.EVENT, "event", "cuEventCreate", "cuEventDestroy_v2"),
            new Rule(Resource.Kind.COMMUNICATOR, "comm", "ncclCommInitRank.*", "ncclComm(Destroy|Abort)"));

    private static final int NCCL_IN_PROGRESS = 7;

    private Ledger() {}

    static List<Resource> alive(List<Call> calls) {
        Map<Key, Resource> alive = new LinkedHashMap<>();
        for (Call call : calls) {
            for (Rule rule : RULES) {
                String id = call.arguments().get(rule.argument);
                if (id == null) continue;
                // Only a communicator's id is shared by the ranks of a process.
                if (rule.kind == Resource.Kind.COMMUNICATOR) {
                    id += "/" + call.device() + "/" + call.arguments().get("rank");
                }
                var next = new Key(call.pid(), rule, id, 0);
                while (alive.containsKey(next)) next = next.withCopy(next.copy + 1);
                if (rule.makes.matcher(call.function()).matches()) {
                    if (succeeded(call)) alive.put(next, new Resource(rule.kind, bytes(call), call));
                } else if (rule.ends.matcher(call.function()).matches()) {
                    // A launch uses up its executor even when it fails.
                    if (succeeded(call) || call.function().startsWith("aclnn")) {
                        alive.remove(next.withCopy(next.copy - 1));
                    }
                }
            }
        }
        return List.copyOf(alive.values());
    }

    private static boolean succeeded(Call call) {
        return call.status() == 0
                || (call.status() == NCCL_IN_PROGRESS && call.function().startsWith("nccl"));
    }

    private static long bytes(Call call) {
        String bufferSize = call.arguments().get("bufferSize");
        if (bufferSize != null) return (2 * Long.parseLong(bufferSize) + 1) << 20;
        return Long.parseLong(call.arguments().getOrDefault("bytes", "0"));
    }
}
