package io.ccl4j.hccl;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns a rank table's physical device ids into the numbers that ACL takes. It numbers the NPUs that it can open from
 * 0, and ASCEND_RT_VISIBLE_DEVICES then picks among those and numbers them again.
 *
 * @param physical the physical id of each ACL number
 */
record VisibleDevices(List<Integer> physical) {
    private static final int MOST_DEVICES = 64;

    static VisibleDevices ofThisProcess() {
        return of(Path.of("/dev"), System.getenv("ASCEND_RT_VISIBLE_DEVICES"));
    }

    static VisibleDevices of(Path deviceFiles, @Nullable String visible) {
        List<Integer> present = present(deviceFiles);
        if (visible == null || visible.isEmpty()) return new VisibleDevices(present);
        List<Integer> picked = new ArrayList<>();
        for (String id : visible.split(",", -1)) {
            // Like ACL, stop at the first that cannot be read.
            if (!id.matches("\\d{1,4}") || Integer.parseInt(id) >= present.size()) break;
            picked.add(present.get(Integer.parseInt(id)));
        }
        return new VisibleDevices(picked);
    }

    int indexOf(int physicalId, int rank) {
        int index = physical.indexOf(physicalId);
        if (index >= 0) return index;
        throw new IllegalArgumentException(HcclCommunicators.RANK_TABLE + " gives rank " + rank + " the device_id "
                + physicalId + ", which this process cannot see; check /dev/davinci* and ASCEND_RT_VISIBLE_DEVICES");
    }

    /** Without device files to go by, the two numberings are taken to be the same. */
    private static List<Integer> present(Path deviceFiles) {
        try (Stream<Path> files = Files.list(deviceFiles)) {
            List<Integer> ids = files.map(file -> String.valueOf(file.getFileName()))
                    .filter(name -> name.matches("davinci\\d{1,4}"))
                    .map(name -> Integer.valueOf(name.substring("davinci".length())))
                    .sorted()
                    .toList();
            if (!ids.isEmpty()) return ids;
        } catch (IOException e) {
            // as if there were none
        }
        return IntStream.range(0, MOST_DEVICES).boxed().toList();
    }
}
