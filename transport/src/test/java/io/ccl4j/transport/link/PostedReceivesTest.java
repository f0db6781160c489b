package io.ccl4j.transport.link;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PostedReceivesTest {
    private final PostedReceives posted = new PostedReceives();

    private Request post(long tag) {
        var receive = new Request();
        receive.tag = tag;
        posted.add(receive);
        return receive;
    }

    private static List<Request> withTag(List<Request> receives, long tag) {
        return receives.stream().filter(each -> each.tag == tag).toList();
    }

    /** A plain list says which receive is the oldest. */
    @ParameterizedTest
    @CsvSource({"1, 20", "3, 1", "3, 20", "500, 20", "500, 1000"})
    void theOldestReceiveOfATagComesFirst(int mostWaiting, int tags) {
        var random = new Random(mostWaiting);
        List<Request> waiting = new ArrayList<>();
        for (int step = 0; step < 5000; step++) {
            long tag = (8L * random.nextInt(3)) << 32 | random.nextInt(tags);
            assertThat(posted.first(tag))
                    .isSameAs(withTag(waiting, tag).stream().findFirst().orElse(null));
            assertThat(waiting).allMatch(each -> posted.mayContain(each.tag));
            if (random.nextInt(mostWaiting) >= waiting.size()) waiting.add(post(tag));
            else posted.remove(waiting.remove(random.nextInt(waiting.size())));
            assertThat(posted.isEmpty()).isEqualTo(waiting.isEmpty());
        }
        List<Request> all = posted.removeAll();
        assertThat(all).hasSameSizeAs(waiting).noneMatch(each -> each.isPosted);
        for (Request each : waiting) assertThat(withTag(all, each.tag)).isEqualTo(withTag(waiting, each.tag));
        assertThat(posted.isEmpty()).isTrue();
    }

    /** Programs number their requests one by one, or keep other fields in a tag's low bits. */
    @ParameterizedTest
    @ValueSource(ints = {1, 7, 1 << 8, 1 << 12})
    void nearlyEveryAbsentTagIsKnownWithoutASearchHoweverManyHaveComeAndGone(int stride) {
        for (long i = 0; i < 10_000; i++) post(i * stride);
        for (long gone = 10_000; gone < 200_000; gone += 2) {
            List.of(post(gone * stride), post((gone + 1) * stride)).forEach(posted::remove);
            if (gone % 10_000 != 0) continue;
            assertThat(LongStream.range(200_000, 210_000).filter(i -> posted.mayContain(i * stride)))
                    .hasSizeLessThan(500);
        }
    }

    @Test
    void aThreadWithoutTheLockFindsEveryEarlierReceiveWhileMoreArePosted() {
        int receives = 200_000;
        var latest = new AtomicInteger();
        post(0);
        var posting = CompletableFuture.runAsync(
                () -> {
                    for (int tag = 1; tag < receives; tag++) {
                        post(tag);
                        latest.set(tag);
                    }
                },
                Thread.ofPlatform()::start);
        int missed = 0;
        do {
            int tag = latest.get();
            if (!posted.mayContain(tag) || !posted.mayContain(tag / 2)) missed++;
        } while (!posting.isDone());
        posting.join();

        assertThat(missed).isZero();
    }
}
