package io.megatrace.event;

/** The application attached a key and a value to the annotation with this id. */
public record MarkMeta(long time, long id, String key, String value) implements Event {}
