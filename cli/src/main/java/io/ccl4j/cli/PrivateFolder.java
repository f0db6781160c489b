package io.ccl4j.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/** Folders for code that will be run, which no other user can read, change or swap for another. */
final class PrivateFolder {
    private static final int GROUP_AND_OTHERS = 0077;
    private static final int GROUP_WRITE = 0020;
    private static final int OTHERS_WRITE = 0002;
    private static final int STICKY = 01000;

    private PrivateFolder() {}

    /**
     * Makes a folder unless it exists, and returns its real path.
     *
     * @throws IOException if it is not private
     */
    static Path open(Path folder) throws IOException {
        int user = number(Path.of("/proc/self"), "uid");
        Path existing = folder;
        while (!Files.exists(existing) && existing.getParent() != null) existing = existing.getParent();
        // Under sudo, HOME may still be that of another user, who must not be left with folders of root's.
        if (!existing.equals(folder)) {
            checkAncestors(existing.toRealPath(), user);
            Files.createDirectories(
                    folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        }
        Path real = folder.toRealPath();
        if (number(real, "uid") != user || (number(real, "mode") & GROUP_AND_OTHERS) != 0) {
            throw new IOException(real + " is not private to this user");
        }
        checkAncestors(real, user);
        return real;
    }

    /** A group with the user's own number is taken to have no other members, as most systems arrange. */
    private static void checkAncestors(Path folder, int user) throws IOException {
        for (Path each = folder; each != null; each = each.getParent()) {
            int owner = number(each, "uid");
            int mode = number(each, "mode");
            boolean shared = (mode & OTHERS_WRITE) != 0 || ((mode & GROUP_WRITE) != 0 && number(each, "gid") != user);
            if ((owner != user && owner != 0) || (shared && (mode & STICKY) == 0)) {
                throw new IOException("another user can change " + each);
            }
        }
    }

    private static int number(Path path, String attribute) throws IOException {
        return (int) Files.getAttribute(path, "unix:" + attribute);
    }
}
