package io.ccl4j.benchmarks.compare;

import static io.ccl4j.benchmarks.compare.Target.asFast;
import static io.ccl4j.benchmarks.compare.Target.bytesBelow;
import static io.ccl4j.benchmarks.compare.Target.mebibytesMore;
import static io.ccl4j.benchmarks.compare.Target.microsMore;
import static io.ccl4j.benchmarks.compare.Target.percentBelow;
import static io.ccl4j.benchmarks.compare.Target.timesTheTime;

import io.ccl4j.benchmarks.compare.Contender.Figure;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Everything that is compared, with its target. */
final class Rows {
    static final String GPU = "gpu";

    /** The sections that look for large effects, and so are measured in the first round only. */
    static final Set<String> ONCE = Set.of("garbage", "growth", "heap", "memory", "idle", "scalar");

    private static final long KIB = 1 << 10;
    private static final long MIB = 1 << 20;
    private static final List<Long> SIZES = List.of(8L, 64 * KIB, MIB, 64 * MIB);
    private static final List<String> BASICS = List.of("ping-pong", "all-reduce");
    private static final List<String> CASTS = List.of("to-nz", "from-nz");

    private final Contenders all;
    private final Contender pair;
    private final Contender overTcp;
    private final Contender alone;
    private final List<Row> rows = new ArrayList<>();

    private Rows(Contenders all) {
        this.all = all;
        pair = all.ccl4j(2, "auto").atItsBest();
        overTcp = all.ccl4j(2, "tcp");
        alone = all.ccl4j(1, "auto");
    }

    static List<Row> of(Contenders contenders, int gpus) {
        var rows = new Rows(contenders);
        rows.sharedMemory();
        rows.tcp();
        rows.manyRanks();
        rows.vendors();
        rows.casts();
        rows.gpu(gpus);
        rows.garbage();
        rows.growth();
        rows.heap();
        rows.idle();
        rows.withoutVectors();
        return List.copyOf(rows.rows);
    }

    private void sharedMemory() {
        Contender mpi = all.openMpi("sm").atItsBest();
        for (String work : BASICS) {
            for (long size : SIZES)
                race("shm", work, size, pair, "Open MPI", mpi, size == 8 ? timesTheTime(1.2) : asFast(1.5));
        }
        for (String work : List.of("all-gather", "reduce-scatter", "broadcast", "all-to-all")) {
            race("shm", work, MIB, pair, "Open MPI", mpi, asFast(1));
        }
    }

    private void tcp() {
        for (String work : BASICS) {
            for (long size : SIZES) {
                race("tcp", work, size, overTcp, "Gloo", all.pyTorch("gloo", 2), Target.FASTER);
                if (size >= MIB) race("tcp", work, size, overTcp, "Open MPI", all.openMpi("tcp"), timesTheTime(1.5));
            }
        }
    }

    private void manyRanks() {
        for (int ranks : List.of(4, 8)) {
            Contender ours = all.ccl4j(ranks, "auto");
            for (long size : SIZES) {
                race("ranks" + ranks, "all-reduce", size, ours, "Gloo", all.pyTorch("gloo", ranks), asFast(2));
            }
        }
    }

    private void vendors() {
        String job = "hollow:8";
        for (String backend : List.of("hccl", "nccl")) {
            Figure plain = all.vendorCalls(backend).figure(job);
            for (String checks : List.of("on", "off")) {
                Figure ours = all.ccl4jOnHollow(backend, checks).atItsBest().figure(job);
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

    private void casts() {
        for (String type : List.of("float16", "float32")) {
            for (int columns : List.of(4096, 11008)) {
                String matrix = ":%s:4096:%d".formatted(type, columns);
                for (String direction : CASTS) {
                    String name = "cast/%s/%s/4096x%d".formatted(direction, type, columns);
                    Figure ours = alone.figure(direction + matrix);
                    add(name, ours, "a copy", alone.figure("copy" + matrix), timesTheTime(1.5));
                    add(name, ours, "PyTorch", all.pyTorch("gloo", 1).figure(ours.job()), asFast(2));
                }
            }
        }
    }

    private void gpu(int gpus) {
        Contender ours = all.ccl4jOnGpus(gpus);
        Contender torch = all.pyTorch("nccl", 2);
        race(GPU, "enqueue", 8, ours, "PyTorch", torch, asFast(3));
        race(GPU, "complete", 256 * MIB, ours, "PyTorch", torch, asFast(0.98));
    }

    private void garbage() {
        for (String work : BASICS) {
            rows.add(new Row(
                    "garbage/" + work + "/8B", fresh(pair, "garbage:" + work + ":8"), "", null, bytesBelow(64)));
        }
    }

    /** Ten times the data may take a quarter more than ten times as long, since less of it stays in the cache. */
    private void growth() {
        for (String work : BASICS) {
            Figure small = pair.figure(work + ":" + 64 * MIB);
            add("growth/" + work + "/640MiB", pair.figure(work + ":" + 640 * MIB), "64 MiB", small, timesTheTime(12.5));
        }
        for (String work : BASICS) {
            for (Contender ours : List.of(pair, overTcp)) {
                String name = "memory/%s/%s/640MiB".formatted(ours.equals(pair) ? "shm" : "tcp", work);
                Figure small = fresh(ours, "memory:" + work + ":" + 64 * MIB);
                add(name, fresh(ours, "memory:" + work + ":" + 640 * MIB), "64 MiB", small, mebibytesMore(16));
            }
        }
    }

    /** A copy of the array would show as 64 MiB more, or as more time. */
    private void heap() {
        for (String work : BASICS) {
            String job = work + ":" + 64 * MIB;
            Figure memory = fresh(pair, "heap-memory:" + job);
            add("memory/heap/" + work + "/64MiB", memory, "native", fresh(pair, "memory:" + job), mebibytesMore(16));
            add("heap/" + work + "/64MiB", pair.figure("heap:" + job), "native", pair.figure(job), Target.NONE);
        }
    }

    private void idle() {
        rows.add(new Row("idle/shm", fresh(pair, "idle"), "", null, percentBelow(1)));
        rows.add(new Row("idle/tcp", fresh(overTcp, "idle"), "", null, percentBelow(1)));
        rows.add(new Row("idle/hccl", fresh(all.ccl4jOnHollow("hccl", "on"), "idle"), "", null, percentBelow(1)));
    }

    private void withoutVectors() {
        for (long size : SIZES)
            race("scalar", "all-reduce", size, all.ccl4jWithoutVectors().atItsBest(), "vectors", pair, Target.NONE);
        for (String direction : CASTS) {
            String job = direction + ":float16:4096:4096";
            Figure ours = all.ccl4jAloneWithoutVectors().figure(job);
            add("scalar/" + direction + "/float16/4096x4096", ours, "vectors", alone.figure(job), Target.NONE);
        }
    }

    /** The figure of a process that has done nothing else. */
    private static Figure fresh(Contender contender, String job) {
        return contender.apart(job).figure(job);
    }

    private void race(
            String section, String work, long size, Contender ours, String against, Contender peer, Target target) {
        String job = work + ":" + size;
        String label = size >= MIB ? size / MIB + "MiB" : size >= KIB ? size / KIB + "KiB" : size + "B";
        add(section + "/" + work + "/" + label, ours.figure(job), against, peer.figure(job), target);
    }

    private void add(String name, Figure ours, String against, Figure theirs, Target target) {
        rows.add(new Row(name, ours, against, theirs, target));
    }
}
