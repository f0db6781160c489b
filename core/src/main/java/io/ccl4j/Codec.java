package io.ccl4j;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.function.Function;

/** Turns values into bytes and back, for {@link ProcessGroup#objects}. It runs on the caller's thread. */
public interface Codec<T> {
    /** Text as UTF-8. */
    Codec<String> STRING = of(text -> text.getBytes(UTF_8), bytes -> new String(bytes, UTF_8));

    Codec<byte[]> BYTES = of(bytes -> bytes, byte[]::clone);

    byte[] encode(T value);

    T decode(byte[] bytes);

    static <T> Codec<T> of(Function<? super T, byte[]> encode, Function<byte[], ? extends T> decode) {
        return new Codec<>() {
            @Override
            public byte[] encode(T value) {
                return encode.apply(value);
            }

            @Override
            public T decode(byte[] bytes) {
                return decode.apply(bytes);
            }
        };
    }
}
