package io.ccl4j.transport.link;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.ccl4j.transport.Log;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The mapped memory of one ring, which lives until both ends have closed it. */
final class RingFile implements AutoCloseable {
    private static final String PREFIX = "ccl4j-ring-";
    private static final int ZEROS_BYTES = 64 << 10;
    private static final Duration ABANDONED = Duration.ofSeconds(10);
    private static final Set<PosixFilePermission> OWNER_ONLY = PosixFilePermissions.fromString("rw-------");
    private static final AtomicBoolean FALLBACK_LOGGED = new AtomicBoolean();

    private final Arena arena = Arena.ofShared();
    private final Path path;
    private final MemorySegment memory;

    private RingFile(Path path, FileChannel file) throws IOException {
        this.path = path;
        this.memory = file.map(FileChannel.MapMode.READ_WRITE, 0, Ring.BYTES, arena);
    }

    /** Makes a file that only its owner can open. Returns null when the folder is missing or full. */
    static @Nullable RingFile create(Path folder, UUID name) {
        Path path = path(folder, name);
        var ownerOnly = PosixFilePermissions.asFileAttribute(OWNER_ONLY);
        try (var file = FileChannel.open(path, Set.of(CREATE_NEW, READ, WRITE), ownerOnly)) {
            // Writing reserves the pages. A sparse file would raise SIGBUS later, once the folder is full.
            var zeros = ByteBuffer.allocate(ZEROS_BYTES);
            for (long left = Ring.BYTES; left > 0; ) {
                left -= file.write(zeros.clear().limit((int) Math.min(left, ZEROS_BYTES)));
            }
            return new RingFile(path, file);
        } catch (IOException | UnsupportedOperationException e) {
            Level level = FALLBACK_LOGGED.getAndSet(true) ? Level.DEBUG : Level.INFO;
            Log.log(level, "No shared memory in {0}, so links use TCP: {1}", folder, e);
            unlink(path);
            return null;
        }
    }

    /** Maps a peer's file and removes its name. Returns null unless the file is there, and this user's alone. */
    static @Nullable RingFile open(Path folder, UUID name) {
        Path path = path(folder, name);
        try {
            if (!isPrivate(path)) throw new IOException(path + " is not private to this user");
            try (var file = FileChannel.open(path, READ, WRITE, NOFOLLOW_LINKS)) {
                unlink(path);
                return file.size() == Ring.BYTES ? new RingFile(path, file) : null;
            }
        } catch (IOException | UnsupportedOperationException e) {
            Log.log(Level.DEBUG, "A peer''s shared memory is out of reach, so its link uses TCP: {0}", e);
            return null;
        }
    }

    /** Removes the file that a client may have made before it went away in mid-handshake. */
    static void remove(Path folder, UUID name) {
        unlink(path(folder, name));
    }

    /**
     * Removes the files of links whose ends were both killed in mid-handshake. If the ends were only slow, losing the
     * file makes their link use TCP.
     */
    static void sweep(Path folder) {
        Instant old = Instant.now().minus(ABANDONED);
        try (var paths = Files.newDirectoryStream(folder, PREFIX + "*")) {
            for (Path path : paths) {
                try {
                    if (Files.getLastModifiedTime(path).toInstant().isBefore(old) && isPrivate(path)) unlink(path);
                } catch (IOException gone) {
                    // The link has removed the file in the meantime.
                }
            }
        } catch (IOException | DirectoryIteratorException | UnsupportedOperationException e) {
            Log.log(Level.DEBUG, "Could not sweep {0}: {1}", folder, e);
        }
    }

    private static boolean isPrivate(Path path) throws IOException {
        return Files.isRegularFile(path, NOFOLLOW_LINKS)
                && Files.getPosixFilePermissions(path, NOFOLLOW_LINKS).equals(OWNER_ONLY)
                && Files.getAttribute(path, "unix:uid", NOFOLLOW_LINKS).equals(user());
    }

    /** The id of the user who owns the files that this process makes. In a container that user often has no name. */
    private static int user() throws IOException {
        for (String line : Files.readAllLines(Path.of("/proc/self/status"), ISO_8859_1)) {
            if (line.startsWith("Uid:")) return Integer.parseUnsignedInt(line.substring(line.lastIndexOf('\t') + 1));
        }
        throw new IOException("the kernel does not say who this user is");
    }

    private static Path path(Path folder, UUID name) {
        return folder.resolve(PREFIX + name);
    }

    private static void unlink(Path path) {
        try {
            Files.deleteIfExists(path);
        } catch (IOException e) {
            Log.log(Level.DEBUG, "Could not remove {0}: {1}", path, e);
        }
    }

    MemorySegment memory() {
        return memory;
    }

    @Override
    public void close() {
        unlink(path);
        if (arena.scope().isAlive()) arena.close();
    }
}
