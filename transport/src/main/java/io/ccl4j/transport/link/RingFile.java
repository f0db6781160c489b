package io.ccl4j.transport.link;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The mapped memory of one ring, which lives until both ends have closed it. */
final class RingFile implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger("io.ccl4j.transport");
    private static final AtomicBoolean MENTIONED = new AtomicBoolean();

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
        var ownerOnly = PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));
        try (var file = FileChannel.open(path, Set.of(CREATE_NEW, READ, WRITE), ownerOnly)) {
            // Writing reserves the pages. A sparse file would raise SIGBUS later, once the folder is full.
            var zeros = ByteBuffer.allocate((int) Ring.BYTES);
            while (zeros.hasRemaining()) file.write(zeros);
            return new RingFile(path, file);
        } catch (IOException | UnsupportedOperationException e) {
            Level level = MENTIONED.getAndSet(true) ? Level.DEBUG : Level.INFO;
            LOG.log(level, "No shared memory in {0}, so links use TCP: {1}", folder, e);
            unlink(path);
            return null;
        }
    }

    /** Maps a peer's file and removes its name. Returns null when this process cannot see it. */
    static @Nullable RingFile open(Path folder, UUID name) {
        Path path = path(folder, name);
        try (var file = FileChannel.open(path, READ, WRITE, NOFOLLOW_LINKS)) {
            unlink(path);
            return file.size() == Ring.BYTES ? new RingFile(path, file) : null;
        } catch (IOException e) {
            LOG.log(Level.DEBUG, "A peer''s shared memory is out of reach, so its link uses TCP: {0}", e);
            return null;
        }
    }

    private static Path path(Path folder, UUID name) {
        return folder.resolve("ccl4j-" + name);
    }

    private static void unlink(Path path) {
        try {
            Files.deleteIfExists(path);
        } catch (IOException e) {
            LOG.log(Level.DEBUG, "Could not remove {0}: {1}", path, e);
        }
    }

    MemorySegment memory() {
        return memory;
    }

    @Override
    public void close() {
        unlink(path);
        arena.close();
    }
}
