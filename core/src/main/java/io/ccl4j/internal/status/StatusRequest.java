package io.ccl4j.internal.status;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.Wait;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How {@code ccl4j status} asks a rank, with no port, signal or agent. It makes an empty file in the rank's {@code /tmp}
 * and keeps it open. The rank removes the file's name, and writes its report and a zero byte. So a rank leaves nothing
 * behind when it is killed, and answers only its own user, and root.
 */
public final class StatusRequest {
    private static final Duration PATIENCE = Duration.ofSeconds(20);
    private static final String END = "\0";

    private final Path file;
    private final int user;

    /** The name has the process's id as the process itself knows it, and its namespace, since containers may share /tmp. */
    private StatusRequest(Path process, Path root) throws IOException {
        List<String> ids = field(process, "NSpid");
        String namespace = Files.readSymbolicLink(process.resolve("ns/pid")).toString();
        String pid = (ids.isEmpty() ? field(process, "Pid") : ids).getLast();
        file = root.resolve("tmp/.ccl4j-status-" + namespace.replaceAll("\\D", "") + "-" + pid);
        user = Integer.parseUnsignedInt(field(process, "Uid").getLast());
    }

    // The side of the rank.

    static StatusRequest toThisProcess() throws IOException {
        return new StatusRequest(Path.of("/proc/self"), Path.of("/"));
    }

    /** Anyone can make a file of that name, or a link to one that the rank must not write to. */
    boolean isPending() throws IOException {
        if (!Files.exists(file)) return false;
        return Files.readAttributes(file, "unix:uid,nlink,size,isRegularFile", NOFOLLOW_LINKS)
                .equals(Map.of("uid", user, "nlink", 1, "size", 0L, "isRegularFile", true));
    }

    void answer(String report) throws IOException {
        // Gathering the report has taken time, in which the asker may have left the name to somebody else.
        if (!isPending()) return;
        try (OutputStream out = Files.newOutputStream(file, WRITE, NOFOLLOW_LINKS)) {
            Files.delete(file);
            out.write((report.replace(END, "") + END).getBytes(UTF_8));
        }
    }

    // The side that asks.

    /** Whether a process has a group open, or is making one. */
    public static boolean isRank(long pid) {
        try (DirectoryStream<Path> threads =
                Files.newDirectoryStream(folderOf(pid).resolve("task"))) {
            for (Path thread : threads) {
                if (hasName(thread, ProcessStatus.THREAD)) return true;
            }
        } catch (IOException | RuntimeException gone) {
            // It has exited.
        }
        return false;
    }

    /** Returns a rank's report. The message of an {@link IOException} says why there is none. */
    public static String ask(long pid) throws IOException {
        Path process = folderOf(pid);
        if (field(process, "State").getFirst().equalsIgnoreCase("T"))
            throw new IOException("it has been stopped, by a signal or a debugger");
        var request = new StatusRequest(process, process.resolve("root"));
        try (var exchange = request.new Exchange()) {
            Wait.Condition answered = Wait.isTrue(() -> exchange.isAnswered() || !Files.exists(process));
            var _ = Wait.until(answered, Clock.SYSTEM, PATIENCE.toNanos());
            if (exchange.isAnswered()) return exchange.answer().replace(END, "");
            if (!Files.exists(process)) throw new IOException("it has exited");
            if (exchange.in == null) throw new IOException("another request is in the way: " + request.file);
            throw new IOException("it gave no answer within " + ErrorText.duration(PATIENCE)
                    + ". The whole JVM may be paused, as in a long garbage collection");
        } catch (UncheckedIOException e) {
            throw new IOException(String.valueOf(e.getCause()), e);
        }
    }

    /** One request, from the making of its file to the answer. */
    private final class Exchange implements AutoCloseable {
        private final ByteArrayOutputStream received = new ByteArrayOutputStream();
        private @Nullable InputStream in;

        boolean isAnswered() {
            try {
                if (in == null) create();
                if (in != null) received.writeBytes(in.readAllBytes());
                return answer().endsWith(END);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        String answer() {
            return received.toString(UTF_8);
        }

        private void create() throws IOException {
            var ownerOnly = PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));
            try {
                in = Channels.newInputStream(FileChannel.open(file, Set.of(CREATE_NEW, READ, WRITE), ownerOnly));
            } catch (FileAlreadyExistsException earlier) {
                return;
            }
            if (user != toThisProcess().user) Files.setAttribute(file, "unix:uid", user, NOFOLLOW_LINKS);
        }

        @Override
        public void close() throws IOException {
            if (in == null) return;
            in.close();
            if (received.size() == 0) Files.deleteIfExists(file);
        }
    }

    private static Path folderOf(long pid) {
        return Path.of("/proc", String.valueOf(pid));
    }

    private static boolean hasName(Path thread, String name) {
        try {
            return Files.readString(thread.resolve("comm"), ISO_8859_1).strip().equals(name);
        } catch (IOException ended) {
            return false;
        }
    }

    /** The words of one line of the kernel's {@code status} file, or none. */
    private static List<String> field(Path process, String name) throws IOException {
        for (String line : Files.readAllLines(process.resolve("status"), ISO_8859_1)) {
            if (line.startsWith(name + ":"))
                return List.of(line.substring(name.length() + 1).strip().split("\\s+", -1));
        }
        return List.of();
    }
}
