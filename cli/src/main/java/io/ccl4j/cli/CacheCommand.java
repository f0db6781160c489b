package io.ccl4j.cli;

import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

@Command(name = "cache", description = "Make the AOT cache from which 'run' starts quickly, and print its folder.")
final class CacheCommand implements Callable<Integer> {
    @Override
    public Integer call() throws IOException {
        if (!AotCache.isOn()) throw new UsageException(AotCache.SETTING + " is off");
        AotCache cache = AotCache.locate();
        try (var signal = new StopSignal()) {
            new AotTraining(cache, signal).remakeAll();
        }
        IO.println(cache.folder());
        return 0;
    }
}
