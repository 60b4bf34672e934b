package io.megatrace.service;

import io.megatrace.output.Output;
import io.megatrace.sensor.Lookout;
import java.util.List;

/**
 * What every part of one daemon shares.
 *
 * @param node the same for every daemon that serves one queue directory, and for no other
 */
public record Environment(
    Clock clock,
    String node,
    List<Output> outputs,
    List<StateListener> listeners,
    Lookout lookout) {}
