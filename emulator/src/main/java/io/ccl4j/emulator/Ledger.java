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

    private record Key(long pid, int device, Resource.Kind kind, String id) {}

    private static final List<Rule> RULES = List.of(
            new Rule(Resource.Kind.DEVICE_MEMORY, "address", "aclrtMalloc", "aclrtFree"),
            new Rule(Resource.Kind.PINNED_MEMORY, "address", "aclrtMallocHost", "aclrtFreeHost"),
            new Rule(Resource.Kind.STREAM, "stream", "aclrtCreateStream", "aclrtDestroyStream.*"),
            new Rule(Resource.Kind.EVENT, "event", "aclrtCreateEvent.*", "aclrtDestroyEvent"),
            new Rule(Resource.Kind.COMMUNICATOR, "comm", "HcclCommInit.*", "HcclCommDestroy"),
            new Rule(Resource.Kind.TENSOR, "tensor", "aclCreateTensor", "aclDestroyTensor"),
            new Rule(Resource.Kind.SCALAR, "scalar", "aclCreateScalar", "aclDestroyScalar"),
            new Rule(Resource.Kind.EXECUTOR, "executor", "aclnn.*GetWorkspaceSize", "aclnn.*|aclDestroyAclOpExecutor"));

    private Ledger() {}

    static List<Resource> alive(List<Call> calls) {
        Map<Key, Resource> alive = new LinkedHashMap<>();
        for (Call call : calls) {
            for (Rule rule : RULES) {
                String id = call.arguments().get(rule.argument);
                if (id == null) continue;
                // Only a communicator's id is shared by the ranks of a process.
                int device = rule.kind == Resource.Kind.COMMUNICATOR ? call.device() : -1;
                var key = new Key(call.pid(), device, rule.kind, id);
                if (rule.makes.matcher(call.function()).matches()) {
                    if (call.status() == 0) alive.put(key, new Resource(rule.kind, bytes(rule.kind, call), call));
                } else if (rule.ends.matcher(call.function()).matches()) {
                    // A launch uses up its executor even when it fails.
                    if (call.status() == 0 || call.function().startsWith("aclnn")) alive.remove(key);
                }
            }
        }
        return List.copyOf(alive.values());
    }

    private static long bytes(Resource.Kind kind, Call call) {
        return switch (kind) {
            case DEVICE_MEMORY, PINNED_MEMORY -> Long.parseLong(call.arguments().getOrDefault("bytes", "0"));
            case COMMUNICATOR -> (2 * Long.parseLong(call.arguments().getOrDefault("bufferSize", "0")) + 1) << 20;
            default -> 0;
        };
    }
}
