package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PrivateFolderTest {
    @TempDir
    Path folder;

    @Test
    void aNewFolderIsClosedToOthersAndIsRefusedOnceItIsOpen() throws IOException {
        Path made = PrivateFolder.open(folder.resolve("a/b"));
        assertThat(Files.getPosixFilePermissions(made)).isEqualTo(PosixFilePermissions.fromString("rwx------"));

        Files.setPosixFilePermissions(made, PosixFilePermissions.fromString("rwxr-x---"));
        assertThatIOException().isThrownBy(() -> PrivateFolder.open(made)).withMessageContaining("not private");
    }

    @Test
    void nothingIsUsedOrMadeBelowAFolderThatOthersCanChange() throws IOException {
        Path made = PrivateFolder.open(folder.resolve("a/b"));
        Files.setPosixFilePermissions(folder.resolve("a"), PosixFilePermissions.fromString("rwxrwxrwx"));

        for (Path path : new Path[] {made, folder.resolve("a/c")}) {
            assertThatIOException().isThrownBy(() -> PrivateFolder.open(path)).withMessageContaining("another user");
        }
        assertThat(folder.resolve("a/c")).doesNotExist();
    }
}
