package io.megatrace.format.ranklog;

/** A line in a buffer, from which later ones are made that differ only in their numbers' digits. */
record ModelLine(int start, int length, Digits time, Digits count, Digits opCount) {
  /** Appends the line with these numbers, if they fit, and returns whether they did. */
  boolean copy(long newTime, long newCount, long newOpCount, LineBuffer out) {
    if (!time.fits(newTime) || !count.fits(newCount) || !opCount.fits(newOpCount)) {
      return false;
    }
    int copy = out.size();
    out.repeat(start, length);
    byte[] bytes = out.bytes();
    time.put(bytes, copy, newTime);
    count.put(bytes, copy, newCount);
    opCount.put(bytes, copy, newOpCount);
    return true;
  }
}
