package io.ccl4j.bindings;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** The facts of a vendor's binary interface, taken from its own headers and not from ours. */
record Abi(Map<String, Signature> functions, Map<String, Long> constants, Map<String, Struct> structs) {
    static final Abi ASCEND = new Gson().fromJson(resource("abi/ascend.json"), Abi.class);
    static final Abi CUDA = new Gson().fromJson(resource("abi/cuda.json"), Abi.class);
    static final Abi ALL = new Abi(
            both(ASCEND.functions, CUDA.functions),
            both(ASCEND.constants, CUDA.constants),
            both(ASCEND.structs, CUDA.structs));

    record Signature(String returns, List<String> params, boolean optional) {}

    record Struct(long size, long align, List<Member> fields) {}

    record Member(String name, long offset, long size) {}

    private static <T> Map<String, T> both(Map<String, T> first, Map<String, T> second) {
        Map<String, T> all = new TreeMap<>(first);
        all.putAll(second);
        return all;
    }

    static String resource(String name) {
        try (InputStream in = Abi.class.getClassLoader().getResourceAsStream(name)) {
            return new String(Objects.requireNonNull(in, name).readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
