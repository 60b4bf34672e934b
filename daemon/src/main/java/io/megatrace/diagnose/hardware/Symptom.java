package io.megatrace.diagnose.hardware;

/**
 * Something in a rank's hardware that changed, or that differs from the others'.
 *
 * @param text a clause that follows the rank and its host
 */
record Symptom(String text, Remedy remedy) {
  /** What it asks of the operator, the most urgent first. */
  enum Remedy {
    DRAIN,
    CODE,
    NONE
  }

  /** One that the job went on from. */
  static Symptom outlived(String text) {
    return new Symptom(text + ", well before this", Remedy.NONE);
  }
}
