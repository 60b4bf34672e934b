package io.megatrace.diagnose.why;

/** One kind of reading, asked about a finding whose ranks are settled. */
public interface Witness {
  /** Adds what it knows, if anything. */
  void testify(Inquiry inquiry);
}
