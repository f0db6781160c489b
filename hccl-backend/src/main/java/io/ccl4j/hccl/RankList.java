package io.ccl4j.hccl;

import static io.ccl4j.hccl.TableFields.MAX_PORT;
import static io.ccl4j.hccl.TableFields.checkCount;
import static io.ccl4j.hccl.TableFields.claim;

import com.google.gson.JsonPrimitive;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;

/** A rank table of version 2.0, for the Ascend 950. It names no hosts, and HCCL wants its numbers without quotes. */
final class RankList {
    private RankList() {}

    static RankTable read(JsonField table) {
        table.set("version", "2.0");
        List<JsonField> entries = table.get("rank_list").items();
        checkCount(table.get("rank_count"), entries.size(), "rank_list");
        table.set("rank_count", String.valueOf(entries.size()));
        number(table, "rank_count", Integer.MAX_VALUE);
        var ranks = new HashMap<Integer, JsonField>();
        var devices = new TreeMap<Integer, Integer>();
        for (JsonField entry : entries) {
            int rank = number(entry, "rank_id", entries.size() - 1);
            claim(ranks, rank, entry.get("rank_id"));
            devices.put(rank, number(entry, "device_id", Integer.MAX_VALUE));
            number(entry, "local_id", Integer.MAX_VALUE);
            optionalNumber(entry, "replaced_local_id", Integer.MAX_VALUE);
            optionalNumber(entry, "device_port", MAX_PORT);
            optionalNumber(entry, "host_port", MAX_PORT);
            if (entry.get("control_plane").isPresent())
                optionalNumber(entry.get("control_plane"), "listen_port", MAX_PORT);
            for (JsonField level : entry.get("level_list").items()) number(level, "net_layer", Integer.MAX_VALUE);
        }
        return new RankTable(
                RankTable.Form.RANK_LIST, List.copyOf(devices.values()), Optional.empty(), table.value() + "\n");
    }

    /** Reads a number, and leaves it as a JSON number. */
    private static int number(JsonField owner, String key, int max) {
        int number = (int) owner.get(key).wholeNumber(0, max);
        owner.value().getAsJsonObject().add(key, new JsonPrimitive(number));
        return number;
    }

    private static void optionalNumber(JsonField owner, String key, int max) {
        if (owner.get(key).isPresent()) number(owner, key, max);
        else owner.set(key, "");
    }
}
