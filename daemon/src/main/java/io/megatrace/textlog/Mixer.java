package io.megatrace.textlog;

/** Mixes numbers into digests and made-up ids that are the same at every reading. */
final class Mixer {
  private static final long ODD = 0x9e3779b97f4a7c15L;

  private Mixer() {}

  static long of(long first, long second) {
    long mixed = (first + 1) * ODD;
    mixed = ((mixed ^ mixed >>> 32) + second) * ODD;
    return mixed ^ mixed >>> 29;
  }
}
