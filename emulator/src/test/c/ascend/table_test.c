/* Communicators from rank tables. The tables are written with ' for ", and @ for something that no other test has. */
#include <sys/mman.h>

#include "support.h"

#define DEVICE(id, rank) "{'device_id':'" #id "','rank_id':'" #rank "'}"
#define WIRED(id, rank) "{'device_id':'" #id "','rank_id':'" #rank "','device_ip':'192.0.2.1" #rank "'}"
#define SERVER(name, devices) "{'server_id':'" name "@','device':[" devices "]}"
#define V10(count, servers) \
    "{'status':'completed','version':'1.0','server_count':'" #count "','server_list':[" servers "]}"
#define V12(servers, pods) \
    "{'status':'completed','version':'1.2','server_list':[" servers "],'super_pod_list':[" pods "]}"
#define POD(name, members) "{'super_pod_id':'" name "','server_list':[" members "]}"
#define MEMBER(name) "{'server_id':'" name "@'}"
#define ALONE(fields) V10(1, SERVER("a", "{'device_id':'0','rank_id':'0'," fields "}"))

/* Each rank gets a file of its own, so only the content can bring them together. */
static const char *table(const char *text) {
    static _Thread_local char path[64];
    int file = memfd_create("table", 0);
    for (; *text; text++)
        if (*text == '@') dprintf(file, "%d", test_id());
        else dprintf(file, "%c", *text == '\'' ? '"' : *text);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return path;
}

static void check_works(HcclComm comm, int size, int rank) {
    uint32_t told_size, told_rank;
    OK(HcclGetRankSize(comm, &told_size));
    OK(HcclGetRankId(comm, &told_rank));
    CHECK(told_size == (uint32_t)size && told_rank == (uint32_t)rank);
    char *sum = UPLOAD(int32_t, 1 << rank);
    OK(HcclAllReduce(sum, sum, 1, HCCL_DATA_TYPE_INT32, HCCL_REDUCE_SUM, comm, stream));
    ENDS_AS(sum, int32_t, (1 << size) - 1);
}

TEST(a_table_serves_again_once_its_communicator_is_destroyed, .ranks = 3) {
    const char *path = table(V10(1, SERVER("a", DEVICE(0, 2) ",\r\n" DEVICE(1, 1) ", " DEVICE(2, 0))) "\r\n");
    HcclComm comm, second;
    for (int round = 0; round < 20; round++) {
        OK(HcclCommInitClusterInfo(path, (uint32_t)(2 - rank), &comm));
        if (round == 0)
            REFUSED(HCCL_E_UNAVAIL, HcclCommInitClusterInfo(path, (uint32_t)(2 - rank), &second), "already");
        if (round % 2) check_works(comm, 3, 2 - rank);
        OK(HcclCommDestroy(comm));
    }
}

TEST(two_servers_of_a_super_pod_may_both_use_device_0, .ranks = 2, .processes_only = true) {
    OK(aclrtSetDevice(0));
    stream = new_stream();
    const char *path =
        table(V12(SERVER("a", DEVICE(0, 0)) "," SERVER("b", DEVICE(0, 1)), POD("0", MEMBER("a") "," MEMBER("b"))));
    HcclCommConfig config = config_with_buffer(10);
    HcclComm comm;
    size_t before = free_device_bytes();
    OK(HcclCommInitClusterInfoConfig(path, (uint32_t)rank, &config, &comm));
    EQUAL(21 * MIB, before - free_device_bytes());
    check_works(comm, 2, rank);
}

TEST(ranks_with_different_tables_never_meet, .ranks = 2, .env = "CCL4J_EMULATOR_CONNECT_TIMEOUT_MS=1000") {
#define PAIR(name) V10(1, SERVER(name, DEVICE(0, 0) "," DEVICE(1, 1)))
    HcclComm comm;
    FAILS(HCCL_E_TIMEOUT, HcclCommInitClusterInfo(table(rank ? PAIR("b") : PAIR("a")), (uint32_t)rank, &comm),
          "1 of 2");
}

TEST(a_rank_must_be_on_the_physical_device_that_the_table_gives_it, .env = "ASCEND_RT_VISIBLE_DEVICES=5") {
    HcclComm comm;
    REFUSED(HCCL_E_PARA, HcclCommInitClusterInfo(table(V10(1, SERVER("a", DEVICE(0, 0)))), 0, &comm), "device 5");
    const char *path = table(V10(1, SERVER("a", DEVICE(5, 0))));
    REFUSED(HCCL_E_PARA, HcclCommInitClusterInfo(path, 1, &comm), "no rank_id 1");
    REFUSED(HCCL_E_PTR, HcclCommInitClusterInfoConfig(path, 0, NULL, &comm), "config is null");
    REFUSED(HCCL_E_PTR, HcclCommInitClusterInfo(NULL, 0, &comm), "path is null");
    REFUSED(HCCL_E_INTERNAL, HcclCommInitClusterInfo("", 0, &comm), "cannot open");
    OK(HcclCommInitClusterInfo(path, 0, &comm));
}

TEST(a_wrong_table_is_refused_with_the_field_named) {
#define THREE_SERVERS SERVER("a", WIRED(0, 0)) "," SERVER("b", WIRED(0, 1)) "," SERVER("c", WIRED(0, 2))
    const char *const cases[][2] = {
        {"\xEF\xBB\xBF" V10(1, SERVER("a", DEVICE(0, 0))), "byte-order mark"},
        {"", "not JSON"},
        {"{'status':'compl", "not JSON"},
        {"{'status':'\\", "an escape"},
        {"{'status':'completed',}", "not JSON"},
        {V10(1, SERVER("a", DEVICE(0, 0))) "x", "the end is expected"},
        {"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "too deeply"},
        {"[]", "status is missing"},
        {"{'status':'initializing'}", "status is \"initializing\""},
        {"{'status':'completed','version':'2.0'}", "version \"2.0\""},
        {"{'status':'completed','version':'1.0','server_list':['']}", "server_count is missing"},
        {V10(1, ""), "server_list must be a list"},
        {V10(2, SERVER("a", DEVICE(0, 0))), "server_count is 2"},
        {V10(1, SERVER("a", "{'device_id':0}")), "device_id must be a string"},
        {V10(1, SERVER("a", DEVICE(0, -1))), "rank_id \"-1\""},
        {V10(1, SERVER("a", DEVICE(0, 0) "," DEVICE(1, 0))), "rank_id 0 is used twice"},
        {V10(1, SERVER("a", DEVICE(0, 0) "," DEVICE(1, 2))), "rank_id 1 is missing"},
        {V10(1, SERVER("a", DEVICE(0, 0) "," DEVICE(0, 1))), "device_id 0 is used twice"},
        {ALONE("'rank_id':'0'"), "rank_id twice"},
        {ALONE("'device_port':'65536'"), "device_port"},
        {ALONE("'device_ip':'192.0.2'"), "device_ip \"192.0.2\""},
        {V10(2, SERVER("a", WIRED(0, 0)) "," SERVER("b", DEVICE(0, 1))), "device_ip is missing"},
        {V10(2, SERVER("a", WIRED(0, 0)) "," SERVER("a", WIRED(0, 1))), "is used twice"},
        {V10(2, SERVER("a", WIRED(0, 0) "," WIRED(1, 2)) "," SERVER("b", WIRED(0, 1))), "rank_id 2 is apart"},
        {V12(THREE_SERVERS, POD("0", MEMBER("d"))), "unknown"},
        {V12(THREE_SERVERS, POD("0", MEMBER("a") "," MEMBER("c")) "," POD("1", MEMBER("b"))), "in pieces"}};
    HcclComm comm;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        REFUSED(HCCL_E_PARA, HcclCommInitClusterInfo(table(cases[i][0]), 0, &comm), cases[i][1]);
}
