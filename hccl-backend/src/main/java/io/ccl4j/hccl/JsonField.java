package io.ccl4j.hccl;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import java.io.IOException;
import java.io.StringReader;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A place in a JSON document, which may be empty, and its name for messages.
 *
 * <p>The document is kept in one form however the file was saved: keys are sorted, scalars are strings with no blanks
 * round them, and null members are gone. Every complaint is an {@link IllegalArgumentException}.
 */
record JsonField(String path, JsonElement value) {
    private static final Pattern POSITION = Pattern.compile("line \\d+ column \\d+");
    private static final Pattern OUTER_BLANKS = Pattern.compile("^[\\h\\v\\p{Cf}]+|[\\h\\v\\p{Cf}]+$");

    /** Returns the whole document. */
    static JsonField parse(byte[] file) {
        var reader = new JsonReader(new StringReader(decode(file)));
        reader.setStrictness(Strictness.STRICT);
        try (reader) {
            JsonElement document = read(reader);
            var _ = reader.peek(); // fails if anything follows
            return new JsonField("", document);
        } catch (IOException e) {
            Matcher position = POSITION.matcher(String.valueOf(e.getMessage()));
            String where = position.find() ? " at " + position.group() : "";
            throw new IllegalArgumentException(
                    "not valid JSON" + where + "; look for a comment, or a stray or missing comma, quote or bracket",
                    e);
        }
    }

    private static String decode(byte[] file) {
        boolean wide = file.length >= 2 && ((file[0] == -1 && file[1] == -2) || (file[0] == -2 && file[1] == -1));
        Charset charset = wide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8;
        try {
            // The UTF-16 decoder drops its byte-order mark, and Gson drops that of UTF-8.
            String text = charset.newDecoder().decode(ByteBuffer.wrap(file)).toString();
            if (text.isBlank()) throw new IllegalArgumentException("the file is empty");
            return text;
        } catch (CharacterCodingException e) {
            throw new IllegalArgumentException("the file is not " + charset + " text; save it as UTF-8", e);
        }
    }

    private static JsonElement read(JsonReader reader) throws IOException {
        return switch (reader.peek()) {
            case BEGIN_OBJECT -> readObject(reader);
            case BEGIN_ARRAY -> {
                var array = new JsonArray();
                reader.beginArray();
                while (reader.hasNext()) array.add(read(reader));
                reader.endArray();
                yield array;
            }
            case NULL -> {
                reader.nextNull();
                yield JsonNull.INSTANCE;
            }
            case BOOLEAN -> new JsonPrimitive(String.valueOf(reader.nextBoolean()));
            default -> new JsonPrimitive(strip(reader.nextString()));
        };
    }

    private static JsonObject readObject(JsonReader reader) throws IOException {
        var members = new TreeMap<String, JsonElement>();
        reader.beginObject();
        while (reader.hasNext()) {
            String key = strip(reader.nextName());
            if (members.containsKey(key)) {
                throw new IllegalArgumentException(reader.getPath().replaceFirst("^\\$\\.?", "") + " is given twice");
            }
            members.put(key, read(reader));
        }
        reader.endObject();
        members.values().removeIf(JsonElement::isJsonNull);
        var object = new JsonObject();
        members.forEach(object::add);
        return object;
    }

    static String strip(String text) {
        return OUTER_BLANKS.matcher(text).replaceAll("");
    }

    JsonField get(String key) {
        if (!value.isJsonObject()) throw mustBe("an object");
        JsonElement member = value.getAsJsonObject().get(key);
        return new JsonField(path.isEmpty() ? key : path + "." + key, member == null ? JsonNull.INSTANCE : member);
    }

    /** Replaces a member of this object, or removes it if the text is empty. */
    void set(String key, String text) {
        var members = new TreeMap<>(value.getAsJsonObject().asMap());
        if (text.isEmpty()) members.remove(key);
        else members.put(key, new JsonPrimitive(text));
        value.getAsJsonObject().asMap().clear();
        members.forEach(value.getAsJsonObject()::add);
    }

    /** Whether there is something here. An empty string is how generators leave a field out. */
    boolean isPresent() {
        return !value.isJsonNull()
                && !(value.isJsonPrimitive() && value.getAsString().isEmpty());
    }

    List<JsonField> items() {
        if (!value.isJsonArray() || value.getAsJsonArray().isEmpty()) throw mustBe("a list of one or more entries");
        JsonArray array = value.getAsJsonArray();
        return IntStream.range(0, array.size())
                .mapToObj(i -> new JsonField(path + "[" + i + "]", array.get(i)))
                .toList();
    }

    /** Returns the scalar here, which must be there. */
    String text() {
        if (!isPresent() || !value.isJsonPrimitive()) throw mustBe("a string");
        return value.getAsString();
    }

    long wholeNumber(long min, long max) {
        if (value.isJsonPrimitive() && value.getAsString().matches("\\d{1,18}(\\.0{1,2})?")) {
            long number = new BigDecimal(value.getAsString()).longValue();
            if (number >= min && number <= max) return number;
        }
        throw mustBe("a whole number from " + min + " to " + max);
    }

    IllegalArgumentException mustBe(String expected) {
        return wrong("but must be " + expected);
    }

    /** Names this place and its value, then gives the reason. */
    IllegalArgumentException wrong(String reason) {
        String found = switch (value) {
            case JsonNull _ -> "missing";
            case JsonObject _ -> "an object";
            case JsonArray array -> array.isEmpty() ? "empty" : "a list";
            default -> value.toString();
        };
        return new IllegalArgumentException((path.isEmpty() ? "the document" : path) + " is " + found + ", " + reason);
    }
}
