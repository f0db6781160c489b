package io.ccl4j.internal.group;

import io.ccl4j.internal.config.GroupSettings;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.control.LinkControlPlane;
import io.ccl4j.internal.control.Members;
import io.ccl4j.internal.dispatch.mixed.IslandGroup;
import io.ccl4j.internal.dispatch.mixed.Islands;
import io.ccl4j.internal.dispatch.mixed.MixedDispatcher;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.op.Recorder;
import io.ccl4j.internal.tensor.Memory;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;

/** What making a group takes if its members may have different backends. */
record MixedBackend(Job job, Members members, boolean differs, boolean isAllowed) {
    static MixedBackend of(Job job, Members members, Options options) {
        boolean differs = false;
        for (int member = 1; member < members.size(); member++) {
            differs |= !job.backendOf(members, member).equals(job.backendOf(members, 0));
        }
        return new MixedBackend(job, members, differs, options.isOn(Options.MIXED, false));
    }

    boolean applies() {
        return differs && isAllowed;
    }

    /** What the members must agree on. Different backends mostly mean that a rank has missed its device. */
    Map<String, String> terms() {
        Map<String, String> terms = new LinkedHashMap<>();
        if (differs) terms.put(Options.MIXED, isAllowed ? "on" : "off");
        if (differs && !isAllowed) {
            terms.put(
                    "the backend, which may differ only with " + Options.MIXED + "=on",
                    job.backendOf(members, members.rank()));
        }
        return terms;
    }

    /** {@code openIsland} makes an ordinary group of these ranks. */
    ConfiguredBackend.Opened open(
            Memory memory, GroupSettings settings, Recorder recorder, Function<int[], IslandGroup> openIsland) {
        List<String> backends = IntStream.range(0, members.size())
                .mapToObj(member -> job.backendOf(members, member))
                .toList();
        var islands = new Islands(backends, members.rank());
        int[] own = islands.own().stream().mapToInt(Integer::intValue).toArray();
        LinkControlPlane control = job.openLinks(members, settings);
        OperationTracker tracker = job.track(control, settings, recorder);
        return new ConfiguredBackend.Opened(
                tracker, new MixedDispatcher(tracker, control, islands, memory, () -> openIsland.apply(own)));
    }
}
