package io.megatrace.event;

/** NCCL stopped a span. It can stop one twice; only the first counts. */
public record SpanStop(long time, long id) implements Event {}
