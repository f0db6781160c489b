/* The strided and indexed copies, which only the profile with an operator library has. */
#include "support.h"

#if CANN_9

#define LIST(...) ((const int64_t[]){__VA_ARGS__})

static aclTensor *view(void *storage, int64_t stored, uint64_t rank, const int64_t *sizes, const int64_t *strides,
                       int64_t offset) {
    return aclCreateTensor(sizes, rank, ACL_INT8, strides, offset, ACL_FORMAT_ND, &stored, 1, storage);
}

static aclTensor *flat(void *storage, int64_t size) { return view(storage, size, 1, &size, LIST(1), 0); }

static aclnnStatus plan(aclTensor *to, const aclTensor *from) {
    uint64_t bytes;
    aclOpExecutor *executor;
    return aclnnInplaceCopyGetWorkspaceSize(to, from, &bytes, &executor);
}

/* Returns the workspace. */
static char *queue_copy(aclTensor *to, aclTensor *from) {
    uint64_t bytes;
    aclOpExecutor *executor;
    OK(aclnnInplaceCopyGetWorkspaceSize(to, from, &bytes, &executor));
    char *workspace = bytes ? device_memory(bytes) : NULL;
    OK(aclnnInplaceCopy(workspace, bytes, executor, stream));
    OK(aclDestroyTensor(to));
    OK(aclDestroyTensor(from));
    return workspace;
}

TEST(a_copy_follows_both_sets_of_strides_and_leaves_the_gaps) {
    char *from = upload("-abcdef", 7), *to = upload("...........", 11);
    queue_copy(view(to, 11, 2, LIST(3, 2), LIST(3, 1), 2), view(from, 7, 2, LIST(3, 2), LIST(1, 3), 1));
    OK(aclrtSynchronizeStream(stream));
    CHECK(holds(to, "..ad.be.cf.", 11));
}

TEST(only_a_repeatable_executor_outlives_its_launch_and_is_destroyed) {
    char *to = upload("..", 2);
    uint64_t bytes;
    aclOpExecutor *executor;
    OK(aclnnInplaceCopyGetWorkspaceSize(flat(to, 2), flat(upload("ab", 2), 2), &bytes, &executor));
    REFUSED(161002, aclDestroyAclOpExecutor(executor), "not repeatable");
    OK(aclSetAclOpExecutorRepeatable(executor));
    for (int i = 0; i < 2; i++) OK(aclnnInplaceCopy(device_memory(bytes), bytes, executor, stream));
    OK(aclDestroyAclOpExecutor(executor));
    CHECK(ends_as(to, "ab", 2));
    REFUSED(161001, aclSetAclOpExecutorRepeatable(executor), "not a live executor");
}

TEST(reversing_eight_dimensions_reverses_the_bits_of_each_index) {
    int64_t values[256], expected[256];
    for (int i = 0; i < 256; i++) {
        values[i] = i;
        expected[i] = 0;
        for (int bit = 0; bit < 8; bit++) expected[i] |= (i >> bit & 1) << (7 - bit);
    }
    const int64_t *sizes = LIST(2, 2, 2, 2, 2, 2, 2, 2), *reversed = LIST(1, 2, 4, 8, 16, 32, 64, 128);
    char *from = upload(values, sizeof values), *to = device_memory(sizeof values);
    queue_copy(aclCreateTensor(sizes, 8, ACL_INT64, NULL, 0, ACL_FORMAT_ND, sizes, 8, to),
               aclCreateTensor(sizes, 8, ACL_INT64, reversed, 0, ACL_FORMAT_ND, LIST(256), 1, from));
    OK(aclrtSynchronizeStream(stream));
    CHECK(holds(to, expected, sizeof expected));
}

TEST(a_source_is_broadcast_and_an_empty_copy_needs_no_workspace) {
    char *from = upload("xyz", 3), *to = device_memory(7);
    queue_copy(view(to, 7, 2, LIST(2, 3), LIST(3, 1), 0), flat(from, 3));
    queue_copy(view(to, 7, 0, NULL, NULL, 6), view(from, 3, 0, NULL, NULL, 1));
    CHECK(!queue_copy(flat(to, 0), flat(from, 0)));
    OK(aclrtSynchronizeStream(stream));
    CHECK(holds(to, "xyzxyzy", 7));
}

TEST(the_copy_runs_late_and_its_workspace_must_outlive_it, .env = LATE) {
    char *to = upload("old", 3), *workspace = queue_copy(flat(to, 3), flat(upload("new", 3), 3));
    OK(aclrtFree(workspace));
    VIOLATION("freed while queued work uses it");
    FAILS(507053, aclrtSynchronizeStream(stream), "aclnnInplaceCopy");
    CHECK(holds(to, "old", 3));
}

TEST(interleaved_views_on_two_streams_do_not_race, .env = STALLED) {
    char *to = device_memory(8), *from = device_memory(4);
    queue_copy(view(to, 8, 1, LIST(4), LIST(2), 0), flat(from, 4));
    stream = new_stream();
    queue_copy(view(to, 8, 1, LIST(4), LIST(2), 1), flat(from, 4));
    OK(aclrtMemset(to, 1, 0, 1));
    VIOLATION("races for its memory with a queued aclnnInplaceCopy");
}

TEST(bad_tensors_are_refused) {
    char host[8], *device = device_memory(8);
    const int64_t *ones = LIST(1, 1, 1, 1, 1, 1, 1, 1, 1);
    REFUSED(NULL, view(device, 8, 9, ones, ones, 0), "up to 8 dimensions");
    REFUSED(NULL, view(device, 8, 1, LIST(8), LIST(1), 1), "beyond its storage");
    REFUSED(NULL, view(device, 8, 1, LIST(5), LIST(INT64_C(1) << 62), 0), "beyond its storage");
    REFUSED(NULL, view(device, 8, 1, LIST(2), LIST(-1), 1), "negative");
    aclTensor *good = flat(device, 4);
    REFUSED(161001, plan(good, NULL), "not a live tensor");
    REFUSED(161002, plan(good, flat(host, 4)), "not device memory");
    REFUSED(161002, plan(good, view(device, 9, 1, LIST(4), LIST(1), 0)), "overrun");
    REFUSED(161002, plan(good, flat(device, 3)), "does not fit");
    REFUSED(161002, plan(view(device, 8, 1, LIST(4), LIST(0), 0), good), "share their memory");
    REFUSED(161002, plan(good, aclCreateTensor(LIST(4), 1, ACL_INT8, ones, 0, 29, LIST(4), 1, device)), "format 29");
    REFUSED(161002, plan(good, aclCreateTensor(LIST(4), 1, ACL_INT16, ones, 0, 2, LIST(4), 1, device)), "converting");
    REFUSED(161002, plan(good, aclCreateTensor(ones, 1, ACL_INT16, ones, 0, 2, ones, 1, device + 1)), "aligned");
    OK(aclDestroyTensor(good));
    REFUSED(161001, aclDestroyTensor(good), "not a live tensor");
}

TEST(a_launch_needs_its_workspace_its_tensors_and_an_unused_executor) {
    char *memory = device_memory(4096), *workspace = memory + 1024;
    aclTensor *to = flat(memory, 100), *from = flat(memory + 128, 100);
    uint64_t bytes;
    aclOpExecutor *executors[5];
    for (int i = 0; i < 5; i++) OK(aclnnInplaceCopyGetWorkspaceSize(to, from, &bytes, &executors[i]));
    CHECK(bytes >= 100);
    REFUSED(161001, aclnnInplaceCopy(NULL, bytes, executors[0], stream), "workspace");
    REFUSED(161002, aclnnInplaceCopy(workspace, bytes - 1, executors[1], stream), "workspace");
    REFUSED(161002, aclnnInplaceCopy(memory + 192, bytes, executors[2], stream), "overlaps");
    OK(aclnnInplaceCopy(workspace, bytes, executors[3], stream));
    REFUSED(161001, aclnnInplaceCopy(workspace, bytes, executors[3], stream), "one launch");
    OK(aclDestroyTensor(from));
    REFUSED(161001, aclnnInplaceCopy(workspace, bytes, executors[4], stream), "destroyed before");
}

static aclTensor *matrix(void *storage, int64_t rows, int64_t columns) {
    return view(storage, rows * columns, 2, LIST(rows, columns), NULL, 0);
}

static aclTensor *index_of(int64_t count, const int64_t *ids) {
    return aclCreateTensor(&count, 1, ACL_INT64, NULL, 0, ACL_FORMAT_ND, &count, 1, upload(ids, 8 * count));
}

static aclnnStatus queue_select(aclTensor *to, aclTensor *from, int64_t dimension, aclTensor *index) {
    uint64_t bytes;
    aclOpExecutor *executor;
    return aclnnIndexSelectGetWorkspaceSize(from, dimension, index, to, &bytes, &executor)
               ?: aclnnIndexSelect(device_memory(bytes), bytes, executor, stream);
}

static aclnnStatus queue_index_copy(aclTensor *to, aclTensor *from, int64_t dimension, aclTensor *index) {
    uint64_t bytes;
    aclOpExecutor *executor;
    return aclnnInplaceIndexCopyGetWorkspaceSize(to, dimension, index, from, &bytes, &executor)
               ?: aclnnInplaceIndexCopy(device_memory(bytes), bytes, executor, stream);
}

TEST(an_index_selects_and_writes_slices_of_any_dimension) {
    char *table = upload("abcdef", 6), *rows = device_memory(6), *columns = device_memory(3);
    OK(queue_select(matrix(rows, 3, 2), matrix(table, 3, 2), 0, index_of(3, LIST(2, 0, 2))));
    OK(queue_select(matrix(columns, 3, 1), matrix(table, 3, 2), -1, index_of(1, LIST(1))));
    OK(queue_index_copy(matrix(table, 3, 2), matrix(upload("WXYZ", 4), 2, 2), 0, index_of(2, LIST(2, 0))));
    CHECK(ends_as(rows, "efabef", 6) && holds(columns, "bdf", 3) && holds(table, "YZcdWX", 6));
}

TEST(bad_indexing_is_refused) {
    char *table = device_memory(64), *packed = device_memory(64);
    aclTensor *three = matrix(table, 3, 2), *one = matrix(packed, 1, 2), *index = index_of(1, LIST(0));
    aclTensor *words = aclCreateTensor(LIST(1), 1, 8, NULL, 0, ACL_FORMAT_ND, LIST(1), 1, table);
    REFUSED(161001, queue_select(one, three, 0, NULL), "not a live tensor");
    REFUSED(161002, queue_select(one, three, 2, index), "no dimension 2");
    REFUSED(161002, queue_select(one, three, 0, flat(packed, 1)), "an index cannot have");
    REFUSED(161002, queue_select(one, three, 0, index_of(2, LIST(0, 1))), "needs 2");
    REFUSED(161002, queue_select(matrix(table, 1, 2), three, 0, index), "overlap");
    REFUSED(161002, queue_index_copy(three, matrix(packed, 1, 3), 0, index), "needs 2");
    REFUSED(161002, queue_index_copy(words, words, 0, index), "data type 8");
}

TEST(a_repeated_index_in_a_write_and_one_out_of_range_are_violations) {
    aclTensor *table = matrix(device_memory(6), 3, 2), *packed = matrix(device_memory(4), 2, 2);
    OK(queue_index_copy(table, packed, 0, index_of(2, LIST(1, 1))));
    OK(aclrtSynchronizeStream(stream));
    VIOLATION("written twice");
    OK(queue_select(packed, table, 0, index_of(2, LIST(0, 3))));
    CHECK(aclrtSynchronizeStream(stream) != 0);
    VIOLATION("index 3 is outside");
}

#endif
