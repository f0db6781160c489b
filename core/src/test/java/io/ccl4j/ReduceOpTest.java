package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReduceOpTest {
    @ParameterizedTest
    @ValueSource(strings = {"bor", "BOR", "BoR", " bor\n"})
    void aNameParsesInAnyLetterCase(String name) {
        assertThat(ReduceOp.parse(name)).isSameAs(ReduceOp.BOR);
    }

    @ParameterizedTest
    @EnumSource
    void everyKindParsesWhereLowerCaseIHasNoDot(ReduceOp.Kind kind) {
        Locale before = Locale.getDefault();
        Locale.setDefault(Locale.of("tr", "TR"));
        try {
            ReduceOp op = ReduceOp.parse(kind.name().toLowerCase(Locale.ROOT));
            assertThat(op.kind()).isEqualTo(kind);
            assertThat(op.factor()).isEqualTo(1);
        } finally {
            Locale.setDefault(before);
        }
    }

    @Test
    void anUnknownNameListsTheValidOnes() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ReduceOp.parse("mean"))
                .withMessageContainingAll("\"mean\"", "sum, product, min, max, avg, band, bor, bxor, premul_sum");
    }

    @ParameterizedTest
    @ValueSource(doubles = {Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY})
    void aFactorMustBeFinite(double factor) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ReduceOp.premulSum(factor))
                .withMessageContaining("finite");
    }

    @Test
    void theFactorIsPartOfTheValue() {
        assertThat(ReduceOp.premulSum(2))
                .isEqualTo(ReduceOp.premulSum(2))
                .hasSameHashCodeAs(ReduceOp.premulSum(2))
                .isNotEqualTo(ReduceOp.premulSum(3))
                .hasToString("PREMUL_SUM(2.0)");
        assertThat(ReduceOp.SUM).isNotEqualTo(ReduceOp.premulSum(1)).hasToString("SUM");
    }
}
