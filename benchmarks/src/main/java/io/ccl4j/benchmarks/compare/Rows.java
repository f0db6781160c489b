package io.ccl4j.benchmarks.compare;

import static io.ccl4j.benchmarks.compare.Target.asFast;
import static io.ccl4j.benchmarks.compare.Target.bytesBelow;
import static io.ccl4j.benchmarks.compare.Target.mebibytesAtMost;
import static io.ccl4j.benchmarks.compare.Target.microsMore;
import static io.ccl4j.benchmarks.compare.Target.percentBelow;
import static io.ccl4j.benchmarks.compare.Target.timesTheTime;

import io.ccl4j.benchmarks.compare.Contender.Figure;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Everything that is compared, with its target. */
final class Rows {
    static final String GPU = "gpu";
    static final String MPI = "Open MPI";
    static final String GLOO = "Gloo";
    static final String BARE_C = "bare C";
    static final String COPY = "a copy";

    /** The rows and peers of less weight. To save time, they are measured in the first round only. */
    private static final Pattern ONCE =
            Pattern.compile("(warm/heap|warm/tcp|torch|ranks.|nccl|binding|scalar|growth|garbage|memory|idle)/.*"
                    + "|warm/hccl/send/(async|virtual).*|hccl/checks-off.*|tcp/.*(/8B.*|" + MPI
                    + ")|cast/.*(float32.*|PyTorch)");

    /** Further sizes and variants of work that the table already has. They run only when they are selected. */
    private static final Pattern OPTIONAL = Pattern.compile(
            "tcp/.*/64KiB|ranks./.*/(8B|1MiB)|memory/.*/640MiB"
                    + "|warm/hccl/send/(second-thread|10000-(any|sends)/.*)|.*/float16/4096x4096|cast/.*/float32/4096x11008|scalar/(from-nz/.*|.*/(8B|64.iB))");

    /** The prefix of a job that warms up for ten seconds, so that the JIT compiler has time even on busy cores. */
    private static final String WARM = "after:10000:";

    private static final Target NO_SLOWER = timesTheTime(1);

    private static final long KIB = 1 << 10;
    private static final long MIB = 1 << 20;
    private static final List<Long> SIZES = List.of(8L, 64 * KIB, MIB, 64 * MIB);
    private static final List<String> BASICS = List.of("ping-pong", "all-reduce");
    private static final List<String> COLLECTIVES = List.of("broadcast", "all-gather", "reduce-scatter", "all-to-all");
    private static final List<String> CASTS = List.of("to-nz", "from-nz");
    private static final String WEIGHTS = "float16:4096:11008";
    private static final String HOLLOW = "hollow:8";
    private static final String SQUARE = "float16:4096:4096";

    private final Contenders all;
    private final Contender pair;
    private final Contender overTcp;
    private final Contender alone;
    private final Contender mpi;
    private final List<Row> rows = new ArrayList<>();

    private Rows(Contenders all) {
        this.all = all;
        pair = all.ccl4j(2, "auto");
        overTcp = all.ccl4j(2, "tcp");
        alone = all.ccl4j(1, "auto");
        mpi = all.openMpi("sm");
    }

    static List<Row> of(Contenders contenders, int gpus) {
        var rows = new Rows(contenders);
        rows.sharedMemory();
        rows.otherTensors();
        rows.coldStart();
        rows.longWarmUp();
        rows.tcp();
        rows.besidePyTorch();
        rows.manyRanks();
        rows.casts();
        rows.vendors();
        rows.gpu(gpus);
        rows.withoutNativeAccess();
        rows.growth();
        rows.resources();
        return List.copyOf(rows.rows);
    }

    static boolean isMeasuredOnce(Row row) {
        return ONCE.matcher(row.name() + " " + row.against()).matches();
    }

    /** The row's work, against the same on another build. It is empty if that build cannot take this one's place. */
    static Optional<Row> againstBuild(Row row, Path jar) {
        Figure ours = row.ours();
        Target target = row.theirs() == null ? row.target() : NO_SLOWER;
        return Contenders.onBuild(ours.contender(), jar)
                .map(other -> new Row(row.name(), ours, "other build", other.figure(ours.job()), target));
    }

    static boolean isOptional(Row row) {
        return OPTIONAL.matcher(row.name()).matches();
    }

    /** In a placement that the user has pinned, the promise for send/recv is that it is never slower. */
    private void sharedMemory() {
        for (String work : BASICS) {
            race("shm", work, 8, pair, MPI, mpi, timesTheTime(1.2));
            Target target = asFast(work.equals("all-reduce") ? 2.5 : all.isPinned() ? 1 : 2);
            for (long size : List.of(64 * KIB, MIB, 64 * MIB)) {
                race("shm", work, size, pair, MPI, mpi, target);
                race("shm", work, size, pair, BARE_C, all.bareC(), Target.NONE);
            }
        }
        for (String work : COLLECTIVES) race("shm", work, MIB, pair, MPI, mpi, asFast(1.5));
    }

    private void otherTensors() {
        String floats = job("all-reduce", MIB);
        Figure halves = pair.figure(floats + ":bfloat16");
        add(name("bfloat16", "all-reduce", MIB), halves, "float32", pair.figure(floats), timesTheTime(1.5));
        for (String work : BASICS) {
            for (long size : List.of(MIB, 64 * MIB)) {
                String job = job(work, size);
                add(name("heap", work, size), pair.figure(job + ":array"), MPI, mpi.figure(job), asFast(1));
            }
        }
    }

    private void coldStart() {
        String first = "first:1000:" + job("all-reduce", 64 * KIB);
        add(name("cold", "all-reduce", 64 * KIB), pair.figure(first), MPI, mpi.figure(first), timesTheTime(10));
        add("cold/launch", all.ccl4jRun().figure("launch"), MPI, all.mpirun().figure("launch"), timesTheTime(3));
        for (String direction : CASTS) {
            Figure ours = alone.figure("first:1:" + direction + ":" + WEIGHTS);
            add(castName("cold", direction, WEIGHTS), ours, COPY, alone.figure("copy:" + WEIGHTS), timesTheTime(1.3));
        }
    }

    /** What short calls come to in a long run. Their targets stay with the rows that have the usual warm-up. */
    private void longWarmUp() {
        for (String work : BASICS) {
            for (long size : List.of(8L, 64 * KIB, MIB)) warm("warm", work, size, "", pair, MPI, mpi);
        }
        for (String work : COLLECTIVES) warm("warm", work, MIB, "", pair, MPI, mpi);
        for (String work : BASICS) {
            warm("warm/heap", work, MIB, ":array", pair, MPI, mpi);
            warm("warm/tcp", work, MIB, "", overTcp, GLOO, all.pyTorch("gloo", 2));
        }
        Figure ours = all.ccl4jOnHollow("hccl", "on").figure(WARM + HOLLOW);
        add("warm/hccl", ours, "C", all.vendorCalls("hccl").figure(HOLLOW), Target.ADDED);
        Figure send = hollowSend("blocking", 0);
        add("warm/hccl/send", send, "all-reduce", ours, Target.NONE);
        amidWaitingReceives("warm/hccl/send/10000-waiting", "blocking");
        for (String way : List.of("new-tags", "async-new-tags"))
            amidWaitingReceives("warm/hccl/send/10000-waiting/" + way, way);
        add(
                "warm/hccl/send/10000-any/new-tags",
                send.contender().figure(WARM + "hollow-send:8:new-tags:10000:any"),
                "none waiting",
                hollowSend("new-tags", 0),
                timesTheTime(1.1));
        Figure async = hollowSend("async-new-tags", 0);
        add(
                "warm/hccl/send/10000-sends/async-new-tags",
                async.contender().figure(WARM + "hollow-send:8:async-new-tags:10000:sends"),
                "none waiting",
                async,
                Target.NONE);
        for (String way : List.of("second-thread", "async", "virtual"))
            add("warm/hccl/send/" + way, hollowSend(way, 0), "blocking", send, Target.NONE);
    }

    private void amidWaitingReceives(String name, String way) {
        add(name, hollowSend(way, 10_000), "none waiting", hollowSend(way, 0), timesTheTime(1.1));
    }

    private Figure hollowSend(String way, int waiting) {
        return all.ccl4jOnHollow("hccl", "on").figure(WARM + "hollow-send:8:" + way + ":" + waiting);
    }

    private void warm(
            String section, String work, long size, String tensors, Contender ours, String against, Contender peer) {
        String job = job(work, size);
        add(name(section, work, size), ours.figure(WARM + job + tensors), against, peer.figure(job), Target.NONE);
    }

    private void tcp() {
        Contender gloo = all.pyTorch("gloo", 2);
        for (String work : BASICS) {
            race("tcp", work, 8, overTcp, GLOO, gloo, Target.FASTER);
            race("tcp", work, 64 * KIB, overTcp, GLOO, gloo, Target.FASTER);
            for (long size : List.of(MIB, 64 * MIB)) {
                race("tcp", work, size, overTcp, GLOO, gloo, asFast(1.3));
                race("tcp", work, size, overTcp, MPI, all.openMpi("tcp"), timesTheTime(1.5));
            }
        }
    }

    private void besidePyTorch() {
        for (String work : BASICS) {
            for (long size : List.of(8L, MIB, 64 * MIB)) {
                race("torch", work, size, all.ccl4jBesidePyTorch(), GLOO, all.pyTorch("gloo", 2), asFast(1));
            }
        }
    }

    private void manyRanks() {
        for (int ranks : List.of(4, 8)) {
            Contender ours = all.ccl4j(ranks, "auto");
            for (long size : SIZES) {
                race("ranks" + ranks, "all-reduce", size, ours, GLOO, all.pyTorch("gloo", ranks), asFast(2));
            }
        }
    }

    private void casts() {
        for (String matrix : List.of(WEIGHTS, SQUARE, "float32:4096:4096", "float32:4096:11008")) {
            for (String direction : CASTS) {
                String name = castName("cast", direction, matrix);
                Figure ours = alone.figure(direction + ":" + matrix);
                add(name, ours, COPY, alone.figure("copy:" + matrix), timesTheTime(1.3));
                add(name, ours, "PyTorch", all.pyTorch("gloo", 1).figure(ours.job()), asFast(2));
            }
        }
    }

    private void vendors() {
        for (String backend : List.of("hccl", "nccl")) {
            Figure plain = all.vendorCalls(backend).figure(HOLLOW);
            for (String checks : List.of("on", "off")) {
                Figure ours = all.ccl4jOnHollow(backend, checks).figure(HOLLOW);
                add(backend + "/checks-" + checks, ours, "C", plain, microsMore(checks.equals("on") ? 0.7 : 0.5));
            }
        }
        add(
                "binding/ncclAllReduce",
                all.binding("our").figure("binding:io.ccl4j.nccl.CheckedCalls"),
                "JavaCPP",
                all.binding("JavaCPP's").figure("binding:io.ccl4j.benchmarks.jobs.JavaCppCalls"),
                timesTheTime(1));
    }

    private void gpu(int gpus) {
        Contender ours = all.ccl4jOnGpus(gpus);
        Contender torch = all.pyTorch("nccl", 2);
        race(GPU, "enqueue", 8, ours, "PyTorch", torch, asFast(3));
        race(GPU, "complete", 256 * MIB, ours, "PyTorch", torch, asFast(0.98));
    }

    private void withoutNativeAccess() {
        String against = "native access";
        for (long size : SIZES) {
            race("scalar", "all-reduce", size, all.ccl4jWithoutNativeAccess(2), against, pair, Target.NONE);
        }
        for (String matrix : List.of(WEIGHTS, SQUARE)) {
            for (String direction : CASTS) {
                Figure ours = all.ccl4jWithoutNativeAccess(1).figure(direction + ":" + matrix);
                add(castName("scalar", direction, matrix), ours, against, alone.figure(ours.job()), Target.NONE);
            }
        }
    }

    /** Ten times the data may take a quarter more than ten times as long, since less of it stays in the cache. */
    private void growth() {
        for (String work : BASICS) {
            Figure large = pair.figure(job(work, 640 * MIB));
            add(name("growth", work, 640 * MIB), large, "64 MiB", pair.figure(job(work, 64 * MIB)), timesTheTime(12.5));
        }
    }

    /** A copy of a whole tensor would show as 64 MiB of memory. */
    private void resources() {
        for (String work : BASICS) {
            limit(name("garbage", work, 8), pair.figure("garbage:" + job(work, 8)), bytesBelow(64));
        }
        for (String work : BASICS) {
            for (long size : List.of(64 * MIB, 640 * MIB)) {
                String job = "memory:" + job(work, size);
                limit(name("memory/shm", work, size), pair.figure(job), mebibytesAtMost(16));
                limit(name("memory/tcp", work, size), overTcp.figure(job), mebibytesAtMost(16));
            }
            Figure onHeap = pair.figure("memory:" + job(work, 64 * MIB) + ":array");
            limit(name("memory/heap", work, 64 * MIB), onHeap, mebibytesAtMost(16));
        }
        limit("idle/shm", pair.figure("idle"), percentBelow(1));
        limit("idle/tcp", overTcp.figure("idle"), percentBelow(1));
        limit("idle/hccl", all.ccl4jOnHollow("hccl", "on").figure("idle"), percentBelow(1));
    }

    private static String job(String work, long size) {
        return work + ":" + size;
    }

    private static String name(String section, String work, long size) {
        String label = size >= MIB ? size / MIB + "MiB" : size >= KIB ? size / KIB + "KiB" : size + "B";
        return section + "/" + work + "/" + label;
    }

    /** The matrix is {@code TYPE:ROWS:COLUMNS}. */
    private static String castName(String section, String direction, String matrix) {
        return section + "/" + direction + "/" + matrix.replaceFirst(":", "/").replace(':', 'x');
    }

    private void race(
            String section, String work, long size, Contender ours, String against, Contender peer, Target target) {
        add(name(section, work, size), ours.figure(job(work, size)), against, peer.figure(job(work, size)), target);
    }

    private void add(String name, Figure ours, String against, Figure theirs, Target target) {
        rows.add(new Row(name, ours, against, theirs, target));
    }

    private void limit(String name, Figure ours, Target target) {
        rows.add(new Row(name, ours, "", null, target));
    }
}
