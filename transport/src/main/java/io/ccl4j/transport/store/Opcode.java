package io.ccl4j.transport.store;

import static io.ccl4j.transport.store.Field.INT32;
import static io.ccl4j.transport.store.Field.INT64;
import static io.ccl4j.transport.store.Field.KEY;
import static io.ccl4j.transport.store.Field.VALUE;

import java.util.List;

/** The requests of PyTorch's TCPStore protocol. A request is its code and its fields, with no further framing. */
enum Opcode {
    VALIDATE(0, INT32),
    SET(1, KEY, VALUE),
    COMPARE_SET(2, KEY, VALUE, VALUE),
    GET(3, KEY),
    ADD(4, KEY, INT64),
    CHECK(5, KEY),
    WAIT(6, KEY),
    NUM_KEYS(7),
    DELETE_KEY(8, KEY),
    APPEND(9, KEY, VALUE),
    MULTI_GET(10, KEY),
    MULTI_SET(11, KEY, VALUE),
    CANCEL_WAIT(12),
    PING(13, INT32),
    QUEUE_PUSH(14, KEY, VALUE),
    QUEUE_POP(15, KEY),
    QUEUE_LEN(16, KEY),
    LIST_KEYS(17),
    BARRIER(18, KEY, INT64);

    /** The field of {@link #VALIDATE}. */
    static final int MAGIC = 0x3C85F7CE;

    /** The most entries in one repeated request. */
    static final int MAX_ENTRIES = 128 * 1024;

    /** The answer to a check, wait or barrier that is satisfied. */
    static final byte READY = 0;

    /** The answer to a check that is not satisfied, and to every cancellation. */
    static final byte NOT_READY = 1;

    final int code;

    @SuppressWarnings("ImmutableEnumChecker") // made by List.of
    final List<Field> fields;

    Opcode(int code, Field... fields) {
        this.code = code;
        this.fields = List.of(fields);
    }

    /** Returns whether a 64-bit count follows the code, and the fields then come that many times. */
    boolean isRepeated() {
        return this == CHECK || this == WAIT || this == MULTI_GET || this == MULTI_SET;
    }

    /** Returns whether the server may keep more after this request than before. */
    boolean mayGrow() {
        return fields.contains(VALUE) || this == ADD || this == WAIT || this == BARRIER;
    }

    /** Returns the kind of the field at this position, counting through the repeats. */
    Field field(int index) {
        return fields.get(index % fields.size());
    }
}
