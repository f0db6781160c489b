package io.ccl4j.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FormatTest {
    @ParameterizedTest
    @CsvSource(textBlock = """
            0,  NCHW,             NCHW,  false
            1,  NHWC,             NHWC,  false
            2,  ND,               ND,    false
            3,  NC1HWC0,          NCHW,  true
            4,  FRACTAL_Z,        NCHW,  true
            27, NDHWC,            NCDHW, true
            29, FRACTAL_NZ,       ND,    true
            30, NCDHW,            NCDHW, false
            32, NDC1HWC0,         NCDHW, true
            33, FRACTAL_Z_3D,     NCDHW, true
            50, FRACTAL_NZ_C0_16, ND,    true
            51, FRACTAL_NZ_C0_32, ND,    true
            52, FRACTAL_NZ_C0_2,  ND,    true
            53, FRACTAL_NZ_C0_4,  ND,    true
            54, FRACTAL_NZ_C0_8,  ND,    true
            """)
    void idsAndBasesAreAscends(int id, Format format, Format base, boolean internal) {
        assertThat(Format.of(id)).isSameAs(format);
        assertThat(format.id()).isEqualTo(id);
        assertThat(format.base()).isSameAs(base);
        assertThat(format.isInternal()).isEqualTo(internal);
    }

    @Test
    void anUnknownIdListsTheValidOnes() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Format.of(12))
                .withMessageContainingAll("id 12", "2 (ND)", "29 (FRACTAL_NZ)", "54 (FRACTAL_NZ_C0_8)");
    }
}
