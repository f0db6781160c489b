package io.ccl4j.integration.api;

import java.io.IOException;
import java.nio.file.Path;

/** What {@code scripts/record-api} runs. Its argument is the root of the checkout. */
public final class RecordApi {
    private RecordApi() {}

    public static void main(String[] arguments) throws IOException, ClassNotFoundException {
        for (PublicApi api : PublicApi.ofModulesIn(Path.of(arguments[0]))) api.save();
    }
}
