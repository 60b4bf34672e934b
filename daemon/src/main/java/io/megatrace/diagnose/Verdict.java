package io.megatrace.diagnose;

import java.util.List;

/**
 * The outcome of a diagnosis.
 *
 * @param findings the root cause first
 * @param notes what could not be seen
 */
public record Verdict(List<Finding> findings, List<String> notes) {}
