package io.ccl4j.transport.link;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PostedReceivesTest {
    /** A plain list says which receive is the oldest. Kinds 0 and 16 share one of the table's counts. */
    @ParameterizedTest
    @ValueSource(ints = {1, 3, 500})
    void theOldestReceiveOfATagComesFirst(int mostWaiting) {
        var random = new Random(mostWaiting);
        var posted = new PostedReceives();
        List<Request> waiting = new ArrayList<>();
        for (int step = 0; step < 5000; step++) {
            long tag = (8L * random.nextInt(3)) << 32 | random.nextInt(20);
            assertThat(posted.first(tag))
                    .isSameAs(waiting.stream()
                            .filter(each -> each.tag == tag)
                            .findFirst()
                            .orElse(null));
            if (random.nextBoolean()) assertThat(posted.contains(tag)).isEqualTo(posted.first(tag) != null);
            assertThat(waiting).noneMatch(each -> posted.isKnownAbsent(each.tag));
            if (random.nextInt(mostWaiting) >= waiting.size()) {
                var receive = new Request();
                receive.tag = tag;
                posted.add(receive);
                waiting.add(receive);
            } else {
                posted.remove(waiting.remove(random.nextInt(waiting.size())));
            }
            assertThat(posted.isEmpty()).isEqualTo(waiting.isEmpty());
        }
        assertThat(posted.removeAll())
                .containsExactlyInAnyOrderElementsOf(waiting)
                .noneMatch(each -> each.isPosted);
    }
}
