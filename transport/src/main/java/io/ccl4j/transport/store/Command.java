package io.ccl4j.transport.store;

import java.io.ByteArrayOutputStream;
import java.util.List;

/** One request to the store, with the content bytes of each field. The constructor checks the protocol's limits. */
record Command(Opcode opcode, List<byte[]> fields) {
    /** The most that a request may {@linkplain #weight weigh}. */
    static final long MAX_WEIGHT = 32 << 20;

    Command {
        if (opcode.isRepeated() && fields.size() / opcode.fields.size() > Opcode.MAX_ENTRIES) {
            throw new IllegalArgumentException("a store request takes at most %s keys, not %s"
                    .formatted(Opcode.MAX_ENTRIES, fields.size() / opcode.fields.size()));
        }
        for (int i = 0; i < fields.size(); i++) {
            Field kind = opcode.field(i);
            if (fields.get(i).length > kind.bytes) {
                String what = kind == Field.KEY ? "key, with its leading slash," : "value";
                throw new IllegalArgumentException(
                        "a store %s takes at most %s bytes, not %s".formatted(what, kind.bytes, fields.get(i).length));
            }
        }
        if (weight(fields) > MAX_WEIGHT) {
            throw new IllegalArgumentException(
                    "a store request takes at most %s bytes, not %s".formatted(MAX_WEIGHT, weight(fields)));
        }
    }

    /** The memory that these fields take, as the quota counts it. */
    static long weight(List<byte[]> fields) {
        return fields.stream().mapToLong(field -> field.length + Quota.OVERHEAD).sum();
    }

    static Command of(Opcode opcode, byte[]... fields) {
        return new Command(opcode, List.of(fields));
    }

    /**
     * A request that changes nothing, and whose reply is this value, which is not empty. It stands in for a ping, on
     * which the server of PyTorch 2.4 hangs up. No client's key lacks the leading slash, so this one is always absent.
     */
    static Command echo(byte[] value) {
        return of(Opcode.COMPARE_SET, new byte[] {'?'}, value, new byte[0]);
    }

    byte[] encode() {
        var out = new ByteArrayOutputStream();
        out.write(opcode.code);
        if (opcode.isRepeated()) out.writeBytes(Field.int64(fields.size() / opcode.fields.size()));
        for (int i = 0; i < fields.size(); i++) {
            if (opcode.field(i).hasLength()) out.writeBytes(Field.int64(fields.get(i).length));
            out.writeBytes(fields.get(i));
        }
        return out.toByteArray();
    }
}
