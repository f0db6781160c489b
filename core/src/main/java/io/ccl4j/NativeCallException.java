package io.ccl4j;

/** A call into a vendor's library has failed. */
public final class NativeCallException extends CclException {
    private static final long serialVersionUID = 1;

    private final String function;
    private final int code;
    private final String detail;

    public NativeCallException(String function, int code, String detail) {
        this(function + " failed with code " + code + (detail.isEmpty() ? "" : ": " + detail), function, code, detail);
    }

    /** With a message that also says what the call was for. */
    public NativeCallException(String message, String function, int code, String detail) {
        super(message);
        this.function = function;
        this.code = code;
        this.detail = detail;
    }

    /** The name of the C function. */
    public String function() {
        return function;
    }

    /** The status that it returned. */
    public int code() {
        return code;
    }

    /** The vendor's own words, which may be empty. */
    public String detail() {
        return detail;
    }
}
