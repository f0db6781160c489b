package io.ccl4j.transport.link;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.UUID;

/**
 * A process as Linux's {@code /proc} shows it. Its start time tells it from a later one with its pid.
 *
 * @param namespace the pid namespace, outside which the pid means nothing
 */
public record ProcessId(String namespace, String pid, String start) {
    /** One word that no other process has. */
    public static final String OWN = describeOwn() + "/" + UUID.randomUUID();

    // Fields of /proc/PID/stat, counted from the one after the command's name.
    private static final int STATE = 0;
    private static final int FLAGS = 6;
    private static final int THREADS = 17;
    private static final int START = 19;

    /** The kernel sets this flag on a thread that is being killed, before it dumps core or frees anything. */
    private static final long PF_SIGNALED = 0x400;

    enum State {
        ALIVE,
        DEAD,
        UNKNOWN
    }

    private static String describeOwn() {
        try {
            String stat = Files.readString(Path.of("/proc/self/stat"), ISO_8859_1);
            return Files.readSymbolicLink(Path.of("/proc/self/ns/pid")) + "/" + stat.substring(0, stat.indexOf(' '))
                    + "/" + fields(stat)[START];
        } catch (IOException | IndexOutOfBoundsException notLinux) {
            return "unknown";
        }
    }

    /** The process that another's {@link #OWN} names, if it is not this one but can be seen from here. */
    static Optional<ProcessId> ofNeighbour(String word) {
        String[] theirs = word.split("/", -1);
        String[] own = OWN.split("/", -1);
        if (theirs.length != 4 || !theirs[0].equals(own[0]) || theirs[1].equals(own[1]) || !theirs[1].matches("\\d+")) {
            return Optional.empty();
        }
        // A /proc that hides other users' processes makes them look dead.
        return Optional.of(new ProcessId(theirs[0], theirs[1], theirs[2])).filter(id -> id.state() == State.ALIVE);
    }

    State state() {
        try {
            String[] fields = fields(Files.readString(Path.of("/proc", pid, "stat"), ISO_8859_1));
            boolean isKilled = (Long.parseLong(fields[FLAGS]) & PF_SIGNALED) != 0;
            boolean hasExited = fields[STATE].equals("Z") && fields[THREADS].equals("1");
            return isKilled || hasExited || !fields[START].equals(start) ? State.DEAD : State.ALIVE;
        } catch (NoSuchFileException e) {
            return State.DEAD;
        } catch (IOException | IndexOutOfBoundsException | NumberFormatException e) {
            // This process may merely be short of descriptors.
            return State.UNKNOWN;
        }
    }

    private static String[] fields(String stat) {
        return stat.substring(stat.lastIndexOf(')') + 2).split(" ", START + 2);
    }
}
