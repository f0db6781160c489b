package io.ccl4j.hccl;

import static io.ccl4j.hccl.TableFields.addresses;
import static io.ccl4j.hccl.TableFields.claim;
import static io.ccl4j.hccl.TableFields.number;

import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;

/** A rank table of version 1.1, in which a rank may also be a host's processor. Here every rank must have an NPU. */
final class NodeList {
    private NodeList() {}

    static RankTable read(JsonField table) {
        table.set("version", "1.1");
        List<JsonField> nodes = table.get("node_list").items();
        int size = nodes.stream()
                .mapToInt(node -> node.get("ranks").items().size())
                .sum();
        var ranks = new HashMap<Integer, JsonField>();
        var devices = new TreeMap<Integer, Integer>();
        String firstHost = TableFields.LOOPBACK;
        for (JsonField node : nodes) {
            if (addresses(node, "node_addr").size() != 1)
                throw node.get("node_addr").mustBe("one IP address");
            var ids = new HashMap<Integer, JsonField>();
            for (JsonField entry : node.get("ranks").items()) {
                int rank = (int) number(entry, "rank_id", 0, size - 1);
                claim(ranks, rank, entry.get("rank_id"));
                JsonField device = entry.get("device_id");
                if (!device.isPresent() || device.text().equals("-1")) {
                    throw device.wrong("which puts the rank on a processor, but the hccl backend needs an NPU");
                }
                int id = (int) number(entry, "device_id", 0, Integer.MAX_VALUE);
                claim(ids, id, device);
                devices.put(rank, id);
                TableFields.optionalNumber(entry, "port", 0, TableFields.MAX_PORT);
                addresses(entry, "rank_ip");
                if (rank == 0 && nodes.size() > 1)
                    firstHost = node.get("node_addr").text();
            }
        }
        return new RankTable(
                RankTable.Form.NODE_LIST, List.copyOf(devices.values()), Optional.of(firstHost), table.value() + "\n");
    }
}
