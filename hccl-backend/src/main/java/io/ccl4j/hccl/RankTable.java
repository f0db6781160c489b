package io.ccl4j.hccl;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/**
 * The file that {@code RANK_TABLE_FILE} names, checked and cleaned.
 *
 * <p>HCCL takes only one spelling of each value and answers a wrong table with a bare status, so it is given {@code
 * canonical} in place of the user's file.
 *
 * @param devices the N of each rank's {@code /dev/davinciN}, which {@code ASCEND_RT_VISIBLE_DEVICES} does not renumber
 * @param firstHost where the other ranks can call rank 0's host
 * @param canonical the JSON to hand to HCCL as UTF-8. Files that differ only in how they were saved give the same text.
 */
record RankTable(Form form, List<Integer> devices, Optional<String> firstHost, String canonical) {
    private static final int MOST_BYTES = 64 << 20;

    /** The list that holds a table's ranks. A {@link GroupList} is rewritten as a server_list. */
    enum Form {
        SERVER_LIST,
        NODE_LIST,
        RANK_LIST
    }

    /** Reads a table of any version, or throws an {@link IllegalArgumentException} that says what is wrong. */
    static RankTable read(Path file) {
        String source = "RANK_TABLE_FILE " + file + ": ";
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(MOST_BYTES + 1);
            if (bytes.length > MOST_BYTES) throw new IllegalArgumentException("the file is larger than 64 MiB");
            return of(JsonField.parse(bytes));
        } catch (NoSuchFileException e) {
            throw new IllegalArgumentException(source + "no such file", e);
        } catch (IOException e) {
            throw new IllegalArgumentException(source + "cannot read the file (" + e + ")", e);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(source + e.getMessage(), e);
        }
    }

    private static RankTable of(JsonField table) {
        JsonField version = table.get("version");
        // Some JSON tools write the number 1.0 as 1, or as 1.00.
        String given = version.isPresent() ? version.text().replaceFirst("^(\\d)(?:\\.0+|(\\.\\d)0*)?$", "$1$2") : "";
        JsonField status = table.get("status");
        // Only version 2.0 can do without a status.
        if (status.isPresent() ? !status.text().equalsIgnoreCase("completed") : !given.equals("2")) {
            throw status.mustBe("\"completed\"");
        }
        table.set("status", "completed");
        // HCCL's own name for a table without a version.
        boolean isStandard = given.isEmpty() || given.equals("Standard");
        if (isStandard && table.get("group_list").isPresent()) {
            return ServerList.read(GroupList.asServerList(table), false);
        }
        return switch (given) {
            case "1" -> ServerList.read(table, false);
            case "1.2" -> ServerList.read(table, true);
            case "1.1" -> NodeList.read(table);
            case "2" -> RankList.read(table);
            default -> throw version.mustBe("1.0, 1.1, 1.2 or 2.0, unless the table has a group_list and no version");
        };
    }

    /** The number of ranks. */
    int size() {
        return devices.size();
    }

    int physicalDevice(int rank) {
        return devices.get(rank);
    }

    /**
     * Whether HCCL makes the world's communicator from this table on a chip of this name. Otherwise the table only
     * places the ranks, and they meet as those of any other group do.
     */
    boolean isForHccl(String soc) {
        return form == (soc.contains("Ascend950") ? Form.RANK_LIST : Form.SERVER_LIST);
    }

    /** A short fingerprint of the table, for ranks to compare. */
    String digest() {
        try {
            byte[] hash = MessageDigest.getInstance("SHA-256").digest(canonical.getBytes(StandardCharsets.UTF_8));
            return HexFormat.of().formatHex(hash, 0, 8);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }
}
