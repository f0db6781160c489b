package io.ccl4j.hccl;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Named.named;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class RankTableTest {
    private static final String SERVERS = """
            {
              "status": "completed",
              "version": "1.0",
              "server_count": "2",
              "server_list": [
                {"server_id": "nœud-a", "device": [
                  {"device_id": "4", "device_ip": "192.0.2.1", "device_port": "16667", "rank_id": "1"},
                  {"device_id": "5", "device_ip": "192.0.2.2", "rank_id": "0"}]},
                {"server_id": "b", "host_ip": "198.51.100.2", "device": [
                  {"device_id": "4", "device_ip": "192.0.2.3", "rank_id": "2"},
                  {"device_id": "7", "device_ip": "192.0.2.4", "rank_id": "3"}]}]
            }
            """;

    private static final String PODS = """
            {"status": "completed", "version": "1.2",
             "server_list": [
               {"server_id":"a", "device": [{"device_id": "0", "super_device_id": "0", "device_ip": "2001:db8::1", "rank_id": "0"}]},
               {"server_id":"b", "device": [{"device_id": "1", "super_device_id": "4194304", "device_ip": "2001:db8::2", "rank_id": "1"}]},
               {"server_id":"c", "device": [{"device_id": "2", "super_device_id": "0", "device_ip": "2001:db8::3", "rank_id": "2"}]}],
             "super_pod_list": [
               {"super_pod_id": "p", "server_list": [{"server_id": "a"}, {"server_id": "b"}]},
               {"super_pod_id": "q", "server_list": [{"server_id": "c"}]}]}
            """;

    private static final String GROUPS = """
            {"status": "completed", "group_count": "1", "group_list": [
              {"group_name": "", "instance_count": "3", "device_count": "4", "instance_list": [
                {"pod_name": "a", "server_id": "198.51.100.9", "devices": [{"device_id": "1", "device_ip": "192.0.2.1"}]},
                {"pod_name": "b", "server_id": "198.51.100.10", "devices": [
                  {"device_id": "6", "device_ip": "192.0.2.2"}, {"device_id": "4", "device_ip": "192.0.2.3"}]},
                {"pod_name": "c", "server_id": "198.51.100.9", "devices": [{"device_id": "0", "device_ip": "192.0.2.4"}]}]}]}
            """;

    private static final String LAB = """
            {"status": "completed", "deploy_mode": "lab", "para_plane_nic_location": "device", "group_count": "1",
             "group_list": [{"group_name": "", "device_num": "2", "server_num": "1", "instance_count": "2", "instance_list": [
               {"rank_id": "1", "server_id": "s", "devices": [{"device_id": "2", "device_ip": ""}]},
               {"rank_id": "0", "server_id": "s", "devices": [{"device_id": "3", "device_ip": ""}]}]}]}
            """;

    private static final String NODES = """
            {"status": "completed", "version": "1.1", "collective_id": "job", "node_list": [
              {"node_addr": "198.51.100.1", "ranks": [{"rank_id": "1", "device_id": "5"}]},
              {"node_addr": "198.51.100.2", "ranks": [{"rank_id": "0", "device_id": "2", "port": "0"}]}]}
            """;

    private static final String RANKS = """
            {"version": "2.0", "rank_count": 2, "rank_list": [
              {"rank_id": 1, "local_id": 6, "device_id": "6", "level_list": [{"net_layer": 0, "net_instance_id": "7"}]},
              {"rank_id": 0, "local_id": 3, "device_id": 3, "level_list": [{"net_layer": "0", "net_instance_id": "7"}]}]}
            """;

    @TempDir
    Path folder;

    @Test
    void podsAreNumberedByTheTextOfTheirServersAndThenByDevice() throws IOException {
        RankTable table = read(GROUPS);
        assertThat(devices(table)).containsExactly(4, 6, 0, 1);
        assertThat(table.firstHost()).hasValue("198.51.100.10");
        assertThat(read(table.canonical())).isEqualTo(table);
        assertThat(table.canonical())
                .contains("\"version\":\"1.0\"", "{\"device_id\":\"4\",\"device_ip\":\"192.0.2.3\",\"rank_id\":\"0\"}");
        assertThat(devices(read(LAB))).containsExactly(3, 2);
        assertThat(read(GROUPS.replace("\"status\"", "\"version\": \"Standard\", \"status\"")))
                .isEqualTo(table);
    }

    @Test
    void theOtherVersionsPlaceTheRanksAndGoToAChipThatReadsThem() throws IOException {
        assertThat(devices(read(NODES))).containsExactly(2, 5);
        assertThat(read(NODES).firstHost()).hasValue("198.51.100.2");
        assertThat(devices(read(RANKS))).containsExactly(3, 6);
        assertThat(read(RANKS).canonical())
                .contains(
                        "\"rank_count\":2",
                        "{\"device_id\":6,\"level_list\":[{\"net_instance_id\":\"7\",\"net_layer\":0}],\"local_id\":6,\"rank_id\":1}");

        List<RankTable> tables = List.of(read(SERVERS), read(GROUPS), read(NODES), read(RANKS));
        assertThat(tables).map(table -> table.isForHccl("Ascend910B3")).containsExactly(true, true, false, false);
        assertThat(tables).map(table -> table.isForHccl("Ascend950PR")).containsExactly(false, false, false, true);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GROUPS | count": "4"    | count": "5"    | group_list[0].device_count is "5", but the group has 4
            GROUPS | "0"            | "1"            | group_list[0].instance_list[2].devices[0].device_id is "1", which repeats
            GROUPS | 192.0.2.4      | ''             | group_list[0].instance_list[2].devices[0].device_ip is "", but a table with several
            LAB    | "rank_id": "0" | "rank_id": "1" | group_list[0].instance_list[1].rank_id is "1", which repeats
            NODES  | "5"            | "-1"           | node_list[0].ranks[0].device_id is "-1", which puts the rank on a processor
            RANKS  | count": 2      | count": 3      | rank_count is "3", but rank_list has 2
            RANKS  | "rank_id": 0   | "rank_id": 2   | rank_list[1].rank_id is "2", but must be a whole number from 0 to 1
            """)
    void aWrongTableOfAnotherFormNamesItsOwnField(String form, String right, String wrong, String message) {
        String table = Map.of("GROUPS", GROUPS, "LAB", LAB, "NODES", NODES, "RANKS", RANKS)
                .get(form);
        assertRefused(Objects.requireNonNull(table).replace(right, wrong).getBytes(UTF_8), message);
    }

    @Test
    void eachRankHasItsDevice() throws IOException {
        assertThat(devices(read(SERVERS))).containsExactly(5, 4, 4, 7);
        assertThat(devices(read(PODS))).containsExactly(0, 1, 2);
    }

    @Test
    void rankZerosHostIsKnownOnlyByAnAddress() throws IOException {
        assertThat(read(SERVERS).firstHost()).isEmpty();
        assertThat(read(SERVERS.replace("nœud-a", "198.51.100.1")).firstHost()).hasValue("198.51.100.1");
        String swapped = SERVERS.replace("\"0\"", "\"zero\"").replace("\"1\"", "\"one\"");
        swapped = swapped.replace("id\": \"2\"", "id\": 0")
                .replace("\"3\"", "1")
                .replace("zero", "2")
                .replace("one", "3");
        assertThat(read(swapped).firstHost()).hasValue("198.51.100.2");
        assertThat(read(swapped.replace("\"host_ip", "\"container_ip\": \"203.0.113.5\", \"host_ip"))
                        .firstHost())
                .hasValue("203.0.113.5");
    }

    @Test
    void theVendorGetsStringsAndUnknownFields() throws IOException {
        RankTable table = read("""
                {"version": 1.0, "status": "completed", "extra": {"on": true, "off": null, "list": [1.5, "<é>"]},
                 "server_list": [{"server_id": 7, "device": [{"rank_id": 0, "device_id": "03", "device_ip": ""}]}]}
                """);
        assertThat(table.canonical()).isEqualTo("""
                {"extra":{"list":["1.5","<é>"],"on":"true"},"server_count":"1",\
                "server_list":[{"device":[{"device_id":"3","rank_id":"0"}],"server_id":"7"}],\
                "status":"completed","version":"1.0"}
                """);
    }

    static Stream<Named<byte[]>> savedAnotherWay() {
        String marked = "\uFEFF" + SERVERS;
        return Stream.of(
                named("UTF-8 with a mark", marked.getBytes(UTF_8)),
                named("UTF-16LE", marked.getBytes(UTF_16LE)),
                named("UTF-16BE", marked.getBytes(UTF_16BE)),
                edited("CRLF", "\n", "\r\n"),
                edited("unquoted numbers", "\"(\\d+(\\.0)?)\"", "$1"),
                edited("numbers as floats", "\"(\\d+)\"", "$1.0"),
                edited("version 1", "\"1.0\"", "1"),
                edited("blanks round values", ": \"(.*?)\"", ": \" $1\u00A0\""),
                edited("another order of keys", "(\"status.*,)(\\s*)(\"version.*,)", "$3$2$1"),
                edited("no server_count", "\"server_count.*", ""),
                edited("empty optional fields", "\"rank_id", "\"host_port\": \"\", \"backup_device_ip\": null, $0"));
    }

    @ParameterizedTest
    @MethodSource("savedAnotherWay")
    void aTableReadsTheSameHoweverItWasSaved(byte[] file) throws IOException {
        assertThat(file).isNotEqualTo(SERVERS.getBytes(UTF_8));
        RankTable clean = read(SERVERS);
        RankTable table = read(file);
        assertThat(table.canonical()).isEqualTo(clean.canonical());
        assertThat(table.digest()).isEqualTo(clean.digest());
    }

    @Test
    void anotherTableHasAnotherDigest() throws IOException {
        assertThat(read(SERVERS.replace("16667", "16668")).digest())
                .hasSize(16)
                .isNotEqualTo(read(SERVERS).digest());
    }

    @Test
    void oneSuperPodNeedsNoDeviceAddresses() throws IOException {
        String onePod = PODS.replaceAll("]},\\s*\\{\"super_pod_id\": \"q\", \"server_list\": \\[", ",")
                .replace("\"2\", \"super_device_id\": \"0\"", "\"2\", \"super_device_id\": \"9\"")
                .replaceAll("\"device_ip\": \".*?\",", "");
        assertThat(read(onePod).size()).isEqualTo(3);
    }

    @Test
    void aDeviceMayHaveSeveralAddresses() throws IOException {
        assertThat(read(SERVERS.replace("192.0.2.4", "192.0.2.4, 192.0.2.5")).canonical())
                .contains("\"192.0.2.4,192.0.2.5\"");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "1.0",            | "1.0"                 | not valid JSON at line 4 column 4
            "3"}]}]           | "3"}]}]} {            | not valid JSON at line 11 column
            "rank_id": "2"    | "rank_id": "2", "rank_id": "2" | server_list[1].device[0].rank_id is given twice
            completed         | initializing          | status is "initializing", but must be "completed"
            "1.0"             | "3.0"                 | version is "3.0", but must be 1.0, 1.1, 1.2 or 2.0
            "version"         | "release"             | version is missing
            "server_count": "2" | "server_count": 3   | server_count is "3", but server_list has 2
            "server_list"     | "servers"             | server_list is missing, but must be a list
            "b"               | "nœud-a"              | server_list[1].server_id is "nœud-a", which repeats server_list[0].server_id
            "b"               | ["b"]                 | server_list[1].server_id is a list, but must be a string
            {"server_id": "b" | 5, {"server_id": "b"  | server_count is "2", but server_list has 3
            .2", "device": [  | .2", "device": [], "x": [ | server_list[1].device is empty
            "rank_id": "2"    | "rank_id": "1"        | server_list[1].device[0].rank_id is "1", which repeats server_list[0].device[0].rank_id
            "rank_id": "2"    | "rank_id": "4"        | server_list[1].device[0].rank_id is "4", but must be a whole number from 0 to 3
            "rank_id": "2"    | "rank_id": 2.5        | server_list[1].device[0].rank_id is "2.5"
            "rank_id": "2"    | "rank": "2"           | server_list[1].device[0].rank_id is missing
            "7"               | "4"                   | server_list[1].device[1].device_id is "4", which repeats server_list[1].device[0].device_id
            "7"               | -1                    | server_list[1].device[1].device_id is "-1"
            192.0.2.3         | 192.0.2.1             | server_list[1].device[0].device_ip is "192.0.2.1", which repeats server_list[0].device[0].device_ip
            192.0.2.3         | 192.0.2               | server_list[1].device[0].device_ip is "192.0.2", but must be an IP address
            192.0.2.3         | 192.0.2.256           | server_list[1].device[0].device_ip is "192.0.2.256", but must be an IP address
            "192.0.2.3"       | ""                    | server_list[1].device[0].device_ip is "", but a table with several servers needs it
            198.51.100.2      | node-b                | server_list[1].host_ip is "node-b", but must be an IP address
            16667             | 0                     | server_list[0].device[0].device_port is "0", but must be a whole number from 1 to 65535
            16667             | 65536                 | server_list[0].device[0].device_port is "65536"
            """)
    void aWrongTableNamesTheField(String right, String wrong, String message) {
        assertRefused(SERVERS.replace(right, wrong).getBytes(UTF_8), message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"server_id": "c"}   | {"server_id": "d"} | super_pod_list[1].server_list[0].server_id is "d", which is not in server_list
            {"server_id": "c"}   | {"server_id": "a"} | super_pod_list[1].server_list[0].server_id is "a", which repeats
            , {"server_id": "b"} | ''                 | server_list[1].server_id is "b", which no entry of super_pod_list names
            "q"                  | "p"                | super_pod_list[1].super_pod_id is "p", which repeats
            4194304              | 0                  | server_list[1].device[0].super_device_id is "0", which repeats
            "4194304"            | null               | server_list[1].device[0].super_device_id is missing
            "2001:db8::3"        | null               | server_list[2].device[0].device_ip is missing, but a table with several super pods
            2001:db8::3          | 2001:DB8:0::1      | server_list[2].device[0].device_ip is "2001:DB8:0::1", which repeats
            """)
    void aWrongSuperPodNamesTheField(String right, String wrong, String message) {
        assertRefused(PODS.replace(right, wrong).getBytes(UTF_8), message);
    }

    @Test
    void ranksAndSuperPodsMayNotInterleave() {
        assertRefused(
                swap(SERVERS, "\"rank_id\": \"1\"", "\"rank_id\": \"2\""),
                "server_list[0].device[0].rank_id is \"2\", but rank 1 is on server_list[1]");
        assertRefused(
                swap(PODS, "{\"server_id\": \"b\"}", "{\"server_id\": \"c\"}"),
                "server_list[2].server_id is \"c\", which must be listed next to the other servers of super pod p");
    }

    @Test
    void aServerIdHasAtMost64Bytes() throws IOException {
        assertThat(read(SERVERS.replace("nœud-a", "x".repeat(64))).size()).isEqualTo(4);
        assertRefused(SERVERS.replace("nœud-a", "x".repeat(65)).getBytes(UTF_8), "server_list[0].server_id is");
    }

    @Test
    void aFileThatHoldsNoTableSaysSo() {
        assertRefused(new byte[0], "the file is empty");
        assertRefused("[1]".getBytes(UTF_8), "the document is a list, but must be an object");
        assertRefused("[".repeat(100_000).getBytes(UTF_8), "not valid JSON at line 1");
        assertRefused("{\"é\": 1}".getBytes(ISO_8859_1), "the file is not UTF-8 text");
        Path absent = folder.resolve("absent.json");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RankTable.read(absent))
                .withMessage("RANK_TABLE_FILE " + absent + ": no such file");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RankTable.read(folder))
                .withMessageStartingWith("RANK_TABLE_FILE " + folder + ": cannot read");
    }

    private void assertRefused(byte[] file, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> read(file))
                .withMessageStartingWith("RANK_TABLE_FILE " + folder.resolve("table.json") + ": " + message);
    }

    private RankTable read(String text) throws IOException {
        return read(text.getBytes(UTF_8));
    }

    private RankTable read(byte[] file) throws IOException {
        return RankTable.read(Files.write(folder.resolve("table.json"), file));
    }

    private static Named<byte[]> edited(String name, String regex, String replacement) {
        return named(name, SERVERS.replaceAll(regex, replacement).getBytes(UTF_8));
    }

    private static byte[] swap(String text, String a, String b) {
        return text.replace(a, "@").replace(b, a).replace("@", b).getBytes(UTF_8);
    }

    private static int[] devices(RankTable table) {
        return IntStream.range(0, table.size()).map(table::physicalDevice).toArray();
    }
}
