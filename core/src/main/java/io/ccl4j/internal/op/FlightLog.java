package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.internal.call.Call;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The last few operations of a rank, in all its groups, with which the message of a failure ends. */
public final class FlightLog {
    private static final int REMEMBERED = 8;

    private final OperationInfo[] last =
            Stream.generate(OperationInfo::new).limit(REMEMBERED).toArray(OperationInfo[]::new);

    /** Threads race for this number. At worst that garbles an entry, and it spares each operation an atomic step. */
    private int next;

    FlightLog() {}

    /** Returns the number of the entry. */
    int add(String group, Call call, long sequence) {
        int number = next++;
        OperationInfo entry = entry(number).set(group, call, sequence);
        entry.number = number;
        entry.ended = false;
        return number;
    }

    void end(int number, @Nullable CclException failure) {
        OperationInfo entry = entry(number);
        if (entry.number != number) return;
        entry.ended = true;
        entry.failed = failure != null;
    }

    /** A line for each operation. */
    public String summary() {
        var lines = new StringJoiner("\n  ", "\nThe last operations here, oldest first:\n  ", "");
        for (int i = 0, oldest = next; i < REMEMBERED; i++) {
            OperationInfo entry = entry(oldest + i);
            if (entry.operation().isEmpty()) continue;
            String outcome = !entry.ended ? "unfinished" : entry.failed ? "failed" : "done";
            lines.add(entry + (entry.bytes() == 0 ? "" : ", " + entry.bytes() + " bytes") + ": " + outcome);
        }
        return lines.toString();
    }

    private OperationInfo entry(int number) {
        return last[number & (REMEMBERED - 1)];
    }
}
