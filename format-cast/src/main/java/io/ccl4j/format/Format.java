package io.ccl4j.format;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;

/**
 * How a tensor's elements are arranged in its storage, by the names and ids that Ascend uses.
 *
 * <p>A base format stores the elements in row-major order. An internal format reorders them for the NPU, mostly in
 * blocks of C0 elements that are padded with zeros. C0 is 32 for one-byte elements and otherwise 16, unless the
 * format's name fixes it.
 */
public enum Format {
    /** Row-major, labelled as batch, channel, height, width. */
    NCHW(0),
    /** Row-major, labelled as batch, height, width, channel. A cast to it moves no element. */
    NHWC(1),
    /** Row-major, of any rank. */
    ND(2),
    /** {@link #NCHW} with the channels in blocks of C0, innermost. */
    NC1HWC0(3),
    /** {@link #NCHW} convolution weights, in blocks of 16 filters by C0 channels. */
    FRACTAL_Z(4),
    /** {@link #NCDHW} with the channels moved innermost. */
    NDHWC(27),
    /** Matrices as strips of C0 columns, their rows padded to a multiple of 16. */
    FRACTAL_NZ(29),
    /** Row-major, labelled as batch, channel, depth, height, width. */
    NCDHW(30),
    /** {@link #NCDHW} with the channels in blocks of C0, innermost. */
    NDC1HWC0(32),
    /** {@link #NCDHW} convolution weights, in blocks of 16 filters by C0 channels. */
    FRACTAL_Z_3D(33),
    /** {@link #FRACTAL_NZ} with strips of 16 columns. */
    FRACTAL_NZ_C0_16(50),
    /** {@link #FRACTAL_NZ} with strips of 32 columns. */
    FRACTAL_NZ_C0_32(51),
    /** {@link #FRACTAL_NZ} with strips of 2 columns. */
    FRACTAL_NZ_C0_2(52),
    /** {@link #FRACTAL_NZ} with strips of 4 columns. */
    FRACTAL_NZ_C0_4(53),
    /** {@link #FRACTAL_NZ} with strips of 8 columns. */
    FRACTAL_NZ_C0_8(54);

    private final int id;

    Format(int id) {
        this.id = id;
    }

    /**
     * Returns the format with this {@code aclFormat} id, the number that torch_npu's {@code npu_format_cast} takes.
     *
     * @throws IllegalArgumentException if no format has the id
     */
    public static Format of(int id) {
        for (Format format : values()) {
            if (format.id == id) return format;
        }
        String valid = Arrays.stream(values()).map(f -> f.id + " (" + f + ")").collect(joining(", "));
        throw new IllegalArgumentException("unknown format id " + id + "; the valid ids are " + valid);
    }

    /** Returns the {@code aclFormat} id. */
    public int id() {
        return id;
    }

    /** Returns whether the storage is arranged differently from the logical, row-major tensor. */
    public boolean isInternal() {
        return base() != this;
    }

    /** Returns the row-major format that this one rearranges; a base format returns itself. */
    public Format base() {
        return switch (this) {
            case ND, NCHW, NHWC, NCDHW -> this;
            case NC1HWC0, FRACTAL_Z -> NCHW;
            case NDHWC, NDC1HWC0, FRACTAL_Z_3D -> NCDHW;
            case FRACTAL_NZ, FRACTAL_NZ_C0_2, FRACTAL_NZ_C0_4, FRACTAL_NZ_C0_8, FRACTAL_NZ_C0_16, FRACTAL_NZ_C0_32 ->
                ND;
        };
    }
}
