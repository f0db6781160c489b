package io.ccl4j.emulator;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the emulator has written to the file that {@code CCL4J_EMULATOR_LOG} names. */
public final class CallLog {
    private static final String VIOLATION = "ccl4j-emulator: VIOLATION ";
    private static final String WAIVED = "ccl4j-emulator: WAIVED ";
    private static final String UNSUPPORTED = "ccl4j-emulator: UNSUPPORTED ";
    private static final Pattern CALL = Pattern.compile(
            "pid=(?<pid>\\d+) device=(?<device>-?\\d+) function=(?<function>\\w+)(?<arguments>.*) status=(?<status>-?\\d+)");
    private static final Pattern INJECTED = Pattern.compile(
            "ccl4j-emulator: INJECTED pid=(?<pid>\\d+) device=(?<device>-?\\d+) function=(?<function>\\w+) effect=(?<effect>\\S+)");
    private static final Pattern ARGUMENT = Pattern.compile("(\\w+)=(\\S*)");

    private final List<Call> calls;
    private final List<String> violations;
    private final List<String> waived;
    private final List<String> unsupported;
    private final List<Injection> injections;

    /**
     * One call that has returned.
     *
     * @param device the device as that process numbers it, or -1 if the call concerns none
     * @param function the C name, such as {@code HcclSend}
     * @param status the vendor's code, which is 0 for success, or from NCCL 7 for a call that is still in progress
     */
    public record Call(long pid, int device, String function, Map<String, String> arguments, int status) {
        public Call {
            arguments = Collections.unmodifiableMap(new LinkedHashMap<>(arguments));
        }
    }

    /**
     * A fault from {@code CCL4J_EMULATOR_FAULTS} that has struck a call.
     *
     * @param effect as the variable spells it, such as {@code stall}
     */
    public record Injection(long pid, int device, String function, String effect) {}

    /**
     * Something that a program should give back.
     *
     * @param bytes the size of an allocation, what a communicator reserves on the device, and otherwise 0
     */
    public record Resource(Kind kind, long bytes, Call madeBy) {
        /** What a resource is. */
        public enum Kind {
            DEVICE_MEMORY,
            PINNED_MEMORY,
            IMPORTED_MEMORY,
            STREAM,
            EVENT,
            COMMUNICATOR,
            TENSOR,
            SCALAR,
            EXECUTOR
        }
    }

    private CallLog(
            List<Call> calls,
            List<String> violations,
            List<String> waived,
            List<String> unsupported,
            List<Injection> injections) {
        this.waived = List.copyOf(waived);
        this.unsupported = List.copyOf(unsupported);
        this.injections = List.copyOf(injections);
        this.calls = List.copyOf(calls);
        this.violations = List.copyOf(violations);
    }

    /**
     * Reads the log as it stands. Processes may still be writing to it.
     *
     * @throws UncheckedIOException if the file cannot be read; it does not exist until the emulator's first call
     * @throws IllegalArgumentException if the file is not a log of the emulator
     */
    public static CallLog read(Path file) {
        String text;
        try {
            text = new String(Files.readAllBytes(file), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException("cannot read the emulator's log " + file, e);
        }
        var calls = new ArrayList<Call>();
        var violations = new ArrayList<String>();
        var waived = new ArrayList<String>();
        var unsupported = new ArrayList<String>();
        var injections = new ArrayList<Injection>();
        String wholeLines = text.substring(0, text.lastIndexOf('\n') + 1);
        wholeLines.lines().forEach(line -> {
            Matcher injected = INJECTED.matcher(line);
            if (line.startsWith(VIOLATION)) violations.add(line.substring(VIOLATION.length()));
            else if (line.startsWith(WAIVED)) waived.add(line.substring(WAIVED.length()));
            else if (line.startsWith(UNSUPPORTED)) unsupported.add(line.substring(line.lastIndexOf('=') + 1));
            else if (injected.matches()) injections.add(injection(injected));
            else calls.add(parse(line, file));
        });
        return new CallLog(calls, violations, waived, unsupported, injections);
    }

    /** The calls of all processes, in the order in which they returned. */
    public List<Call> calls() {
        return calls;
    }

    /** The calls of one C function, in the order in which they returned. */
    public List<Call> calls(String function) {
        return calls.stream().filter(call -> call.function().equals(function)).toList();
    }

    /** The rules that were broken, each with its process, device, function and, in brackets, its name. */
    public List<String> violations() {
        return violations;
    }

    /** The rules that were broken, but that {@code CCL4J_EMULATOR_WAIVE} excuses, in the form of {@link #violations()}. */
    public List<String> waived() {
        return waived;
    }

    /** The C functions that failed because the emulator does not support them, once for each call. */
    public List<String> unsupported() {
        return unsupported;
    }

    /** The faults that have struck, in order. A call that they stall for ever is not among the {@link #calls()}. */
    public List<Injection> injections() {
        return injections;
    }

    /** What was made and has not been given back by a call of its own, oldest first. */
    public List<Resource> alive() {
        return Ledger.alive(calls);
    }

    private static Injection injection(Matcher line) {
        return new Injection(
                Long.parseLong(line.group("pid")),
                Integer.parseInt(line.group("device")),
                line.group("function"),
                line.group("effect"));
    }

    private static Call parse(String line, Path file) {
        Matcher call = CALL.matcher(line);
        if (!call.matches()) throw new IllegalArgumentException(file + " has a line that is not a call: " + line);
        var arguments = new LinkedHashMap<String, String>();
        ARGUMENT.matcher(call.group("arguments"))
                .results()
                .forEach(pair -> arguments.put(pair.group(1), pair.group(2)));
        return new Call(
                Long.parseLong(call.group("pid")),
                Integer.parseInt(call.group("device")),
                call.group("function"),
                arguments,
                Integer.parseInt(call.group("status")));
    }
}
