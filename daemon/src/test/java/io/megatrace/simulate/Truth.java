package io.megatrace.simulate;

import io.megatrace.diagnose.FindingKind;
import java.util.List;

/**
 * The fault that was planted.
 *
 * @param visible whether the recording holds what it takes to tell this fault from a healthy job
 *     and from the other faults; if not, no finding is right too
 * @param how the variant, in words
 */
public record Truth(FindingKind kind, List<Integer> culprits, boolean visible, String how) {}
