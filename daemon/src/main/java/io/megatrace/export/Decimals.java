package io.megatrace.export;

/** Writes nanoseconds in a larger unit exactly, which a double would not. */
public final class Decimals {
  private static final long[] POWERS = {
    1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000
  };

  private Decimals() {}

  /** Appends {@code value} over ten to the {@code decimals}, with exactly that many decimals. */
  public static StringBuilder append(StringBuilder out, long value, int decimals) {
    long whole = value / POWERS[decimals];
    long fraction = Math.abs(value % POWERS[decimals]);
    out.append(value < 0 && whole == 0 ? "-" : "").append(whole).append('.');
    for (int digit = decimals - 1; digit > 0 && fraction < POWERS[digit]; digit--) {
      out.append('0');
    }
    return out.append(fraction);
  }

  /** As {@link #append}, as a string. */
  public static String of(long value, int decimals) {
    return append(new StringBuilder(), value, decimals).toString();
  }
}
