package io.megatrace.event;

/** The application ended the tracer, record or interval with this id. */
public record MarkEnd(long time, long id) implements Event {}
